"""What a sweep's file and flags ask for: grids of options, checked but not yet expanded."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from ..errors import UserError, unknown
from ..filesystem import PathLike, os_errors
from ..settings import split_values

LARGEST_FILE = 2**20  # bytes
MOST_RUNS = 100_000
IN_THOUSANDS = ("train.steps", "task.train", "task.val", "task.test")


def _listed(value: Any) -> Any:
    parts = split_values(value)
    if any(isinstance(part, bool) for part in parts):
        raise ValueError("it cannot be true or false")
    return parts


type Several[T] = Annotated[list[T], BeforeValidator(_listed), Field(min_length=1)]


class Grid(BaseModel):
    """Every combination of its lists is a run."""

    model_config = ConfigDict(extra="forbid")

    solver: Several[str]
    task: Several[str]
    objective: Several[str] = ["choice"]
    preset: Several[Literal["quick", "standard", "paper"]] = ["quick"]
    recipe: Several[Literal["own", "common"]] = ["own"]
    seed: Several[int] = [0]
    set: dict[str, Any] = {}
    data: Path | None = None
    name: str | None = None  # by which another grid's `init` can refer to it
    init: str | None = None
    generate: bool = False
    verifier: str | None = None


class Execution(BaseModel):
    """Where and how the runs are carried out. It is the same for all of them."""

    model_config = ConfigDict(extra="forbid")

    store: Path = Path("results")
    device: str = "auto"
    precision: str = "auto"
    jobs: Annotated[int, Field(ge=1, le=1024)] = 1
    slurm: dict[str, Any] | None = None


def read(file: PathLike | None, flags: Mapping[str, Any]) -> tuple[list[Grid], Execution]:
    """Each `[[runs]]` table overrides the top of the file, and flags override both."""
    top = {} if file is None else _load(Path(file).expanduser())
    blocks = top.pop("runs", [{}])
    if not (type(blocks) is list and blocks and all(type(block) is dict for block in blocks)):
        raise UserError(f"In {file}, each group of runs must start with [[runs]].")
    where = "the sweep" if file is None else str(file)
    overall, shared = _merged(top, flags), Execution.model_fields
    execution = _checked(Execution, {key: overall[key] for key in shared if key in overall}, where)
    top, flags = ({key: part[key] for key in part if key not in shared} for part in (top, flags))
    return [_checked(Grid, _merged(top, block, flags), where) for block in blocks], execution


def _load(path: Path) -> dict[str, Any]:
    try:
        with os_errors(f"Cannot read {path}"):
            if path.stat().st_size > LARGEST_FILE:
                raise UserError(f"{path} is over {LARGEST_FILE:,} bytes, too large for a sweep.")
            return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UserError(f"{path} is not valid TOML: {error}.") from None


def _merged(*layers: Mapping[str, Any]) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for layer in layers:
        tables = {key: layer[key] for key in ("set", "slurm") if key in layer}
        for key, table in tables.items():
            if not isinstance(table, Mapping):
                raise UserError(f"{key} must be a table, such as [{key}], of NAME = VALUE lines.")
            tables[key] = dict(_dotted(table))
        if "steps" in layer:  # so that whichever form a later layer uses overrides this one
            if "train.steps" in tables.get("set", {}):
                raise UserError("steps and train.steps are the same setting. Give only one.")
            tables["set"] = {**tables.get("set", {}), "train.steps": layer["steps"]}
        for key, values in (("seed", layer.get("seed")), *tables.get("set", {}).items()):
            _check_values(key, values)
        merged |= {key: layer[key] for key in layer if key not in ("steps", *tables)}
        merged |= {key: {**merged.get(key, {}), **table} for key, table in tables.items()}
    return merged


def check_count(runs: int) -> None:
    if runs > MOST_RUNS:
        raise UserError(f"The sweep has over {MOST_RUNS:,} runs, which is the limit. Split it up.")


def _check_values(key: str, values: Any) -> None:
    if isinstance(values, str):
        _check_commas(key, values)
    elif isinstance(values, range):
        check_count(len(values[: MOST_RUNS + 1]))
    elif isinstance(values, list | tuple):
        for value in values:
            _check_values(key, value)


def _check_commas(key: str, text: str) -> None:
    """A comma parts two values, so a number that is written with one is refused."""
    if not re.fullmatch(r"[\d,. ]+", text):
        return
    # 3,000 and 0,01 are single numbers. 2,500 steps very probably are, and 100,200 are not.
    pair = re.fullmatch(r" *(\d{1,2}),(\d{3}) *", text)
    far_apart = pair and key in IN_THOUSANDS and 0 < 10 * int(pair[1]) < int(pair[2])
    if far_apart or re.search(r"\d,0\d", text):
        raise UserError(
            f"{key} is {text!r}, but in a sweep a comma parts two values. Write each number "
            "without commas, such as 3000 or 0.01. If you do mean several values, put a space "
            "after each comma."
        )


def _dotted(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """TOML reads `train.lr = 1` as a table within a table."""
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from _dotted(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _checked[M: BaseModel](model: type[M], given: Mapping[str, Any], where: str) -> M:
    for key in given:
        if key in Execution.model_fields and model is Grid:
            raise UserError(f"In {where}, {key} belongs at the top, before any [[runs]].")
        if key not in model.model_fields:
            known = ["steps", *Grid.model_fields, *Execution.model_fields]
            raise unknown(f"option in {where}:", key, known)
    try:
        return model(**given)
    except ValidationError as error:
        problem = error.errors()[0]
        key = str(problem["loc"][0])
        if problem["type"] == "missing":
            raise UserError(f"Give {where} a {key}, such as with --{key}.") from None
        reason = problem["msg"].replace("Input should", "it should").removeprefix("Value error, ")
        raise UserError(f"In {where}, {key} cannot be {given[key]!r}: {reason}.") from None
