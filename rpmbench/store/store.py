"""The results store: a zarr group for each run, built aside and published by one rename."""

import errno
import json
import os
import re
import tempfile
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import asdict, fields
from functools import partial
from pathlib import Path
from typing import Any

lazy import xarray as xr
lazy import zarr
lazy from zarr.codecs import ZstdCodec

from ..console import say
from ..errors import UserError, unknown
from ..filesystem import (
    PathLike,
    exists,
    is_folder,
    make_folder,
    os_errors,
    remove_folder,
    write_whole,
)
from .migrations import FORMAT, migrated
from .summaries import KINDS, Result, Summary
from .workspace import Workspace

DEFAULT_STORE = "results"
UNFINISHED = ".unfinished"
ID = re.compile(r"[0-9a-f]{10}-[0-9a-f]{6}(-[0-9]+)?|[a-z]+-[0-9a-f]{12}")
_LOST = (errno.ENOENT, errno.ENOTDIR, errno.EISDIR)
_FIELDS = {kind: [field.name for field in fields(kind)] for kind in KINDS.values()}

type Groups = Mapping[str, xr.Dataset]  # the arrays that are stored with a summary


def attempt_id(id: str, attempt: int) -> str:
    """A run that `--force` trained again has the first one's id, and its number."""
    return id if attempt == 1 else f"{id}-{attempt}"


class Store:
    def __init__(self, path: PathLike) -> None:
        self.path = Path(path).expanduser()

    def ids(self, start: str = "", unfinished: bool = False) -> list[str]:
        """Those of the groups, and if asked of the unfinished runs, that start so."""
        folders = [self.path, self.path / UNFINISHED] if unfinished else [self.path]
        return sorted({name for folder in folders for name in _folders(folder, start)})

    def attempts(self, id: str, unfinished: bool = False) -> list[int]:
        """The numbers of the attempts at a run, in order."""
        names = filter(ID.fullmatch, self.ids(id, unfinished))
        return sorted(int(name.removeprefix(id).lstrip("-") or 1) for name in names)

    def holds(self, file: Path) -> bool:
        """Whether a resolved path is inside it. A store may share its folder with a project."""
        root = self.path.resolve()
        if not file.is_relative_to(root):
            return False
        first = file.relative_to(root).parts[0]
        return not Path.cwd().is_relative_to(root) or first in (UNFINISHED, *self.ids())

    def summary(self, id: str) -> Summary | None:
        """A group's attributes. They are read as plain JSON, because zarr is slow to import."""
        folder = self.path / id
        if not exists(folder):
            return None
        try:
            attributes = migrated(self._attributes(id))
            kind = KINDS[attributes["kind"]]
            return kind(**{name: attributes[name] for name in _FIELDS[kind] if name in attributes})
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise DamagedError(folder, error) from None

    def _attributes(self, id: str) -> dict[str, Any]:
        """Of a group that is whole: zarr would read a missing chunk as zeros."""
        folder = self.path / id
        attributes: dict[str, Any] = json.loads((folder / "zarr.json").read_bytes())["attributes"]
        if (found := attributes["rpmbench_format"]) > FORMAT:
            raise UserError(f"{folder} has the newer format {found}. Upgrade rpmbench.")
        if attributes["id"] != id:
            raise ValueError(f"it holds {attributes['id']}, and must have that name")
        for group, sizes in attributes["files"].items():
            start = f"{folder}/{group}/"
            for file, size in sizes.items():
                if os.stat(start + file).st_size == size:  # noqa: PTH116 (Path is slow)
                    continue
                if not file.endswith(".json"):
                    raise ValueError(f"{group}/{file} has changed in size")
                json.loads(Path(start + file).read_bytes())  # git may have changed its line ends
        return attributes

    def get[S: Summary](self, id: str, kind: type[S] = Result) -> S | None:  # type: ignore[assignment]
        summary = self.summary(id)
        return summary if isinstance(summary, kind) else None

    def summaries(self) -> list[Summary]:
        """Every group's, but for the damaged ones, which are named."""
        self.check_exists()
        found = []
        for id in self.ids():
            with leaving_out_damage():
                found.append(self.summary(id))
        return [summary for summary in found if summary]

    def resolve(self, wanted: str | Result, unfinished: bool = False) -> str:
        """This id, or the only one that starts so."""
        name = wanted if isinstance(wanted, str) else wanted.id
        matches = self.ids(name, unfinished) if name else []
        if len(matches) > 1 and name not in matches:
            raise UserError(f"Several runs start with {name!r}: {', '.join(matches[:10])}.")
        if matches:
            return matches[0]
        if name and (waiting := self.ids(name, unfinished=True)):
            raise UserError(f"Run {waiting[0]} is not finished. Repeat its command to continue it.")
        if ids := self.ids(unfinished=unfinished):
            raise unknown("run", name, ids)
        raise UserError(f"There are no runs in {self.path}. Name another store with --store.")

    def find(self, name: str | Result) -> Result:
        """A run or an evaluation, by its id or the start of it."""
        if result := self.get(id := self.resolve(name)):
            return result
        raise UserError(f"{id} is neither a run nor an evaluation.")

    def find_run(self, name: str | Result) -> Result:
        """The run of that name, or the one that the group of that name was made from."""
        summary = self.summary(self.resolve(name))
        return self.find(summary.run if summary else name)

    def groups(self, id: str) -> list[str]:
        try:
            return sorted(self._attributes(id)["files"])
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise DamagedError(self.path / id, error) from None

    def load(self, id: str, group: str, names: Sequence[str] | None = None) -> xr.Dataset:
        """All of a group's variables, or those in `names` that it has."""
        run = zarr.storage.LocalStore(self.path / id, read_only=True)  # a path might read as a URL
        self.groups(id)
        try:
            opened = xr.open_zarr(run, group, chunks=None, consolidated=False)
            return (opened[[name for name in names if name in opened]] if names else opened).load()
        except (OSError, ValueError, KeyError, RuntimeError) as error:
            raise DamagedError(self.path / id, error) from None

    def load_all(self, id: str) -> Groups:
        return {group: self.load(id, group) for group in self.groups(id)}

    def check_exists(self) -> None:
        if not is_folder(self.path):
            raise UserError(f"There is no store at {self.path}. Start one with `rpmbench run`.")

    def workspace(self, id: str) -> Workspace:
        return Workspace(self.path / UNFINISHED / id)

    def check_writable(self) -> None:
        """Fail now rather than after the training, and leave no trace."""
        nearest = next(path for path in (self.path, *self.path.absolute().parents) if exists(path))
        with self._writing():
            tempfile.TemporaryFile(dir=nearest).close()

    def publish[S: Summary](self, summary: S, groups: Groups) -> S:
        """Gives what is then in the store: another process's, if it got there first."""
        aside = self.path / UNFINISHED / f".{summary.id}.{uuid.uuid4().hex}"
        try:
            with self._writing():
                make_folder(aside)
                _write(aside, summary, groups)
                if not (self.path / "zarr.json").exists():
                    root = {"zarr_format": 3, "node_type": "group", "attributes": {}}
                    write_whole(self.path / "zarr.json", json.dumps(root).encode())
                aside.rename(self.path / summary.id)
        except UserError:
            if first := self.get(summary.id, type(summary)):
                return first
            raise
        finally:
            remove_folder(aside)
        for leftover in (self.path / UNFINISHED).glob(f".{summary.id}.*"):  # of a killed process
            remove_folder(leftover)
        return summary

    def get_or_make[S: Summary](
        self, id: str, kind: type[S], make: Callable[[], tuple[S, Groups]]
    ) -> S:
        """What is stored under `id`. If nothing is, `make` is called and its result published."""
        if found := self.get(id, kind):
            say(f"{id} is already in {self.path}.")
            return found
        self.check_writable()
        return self.publish(*make())

    def remove(self, id: str) -> None:
        """By a rename first, so that no reader finds half of it."""
        if not ID.fullmatch(id):
            raise UserError(f"{self.path / id} is not named like a run, so it is left alone.")
        with self._writing():
            if exists(self.path / id):
                aside = self.path / UNFINISHED / f".{id}.{uuid.uuid4().hex}"
                make_folder(aside)
                (self.path / id).rename(aside / id)
                remove_folder(aside)
            self.workspace(id).clear()

    def _writing(self) -> AbstractContextManager[None]:
        return os_errors(f"Cannot write to --store {self.path}")


class DamagedError(UserError):
    def __init__(self, group: Path, cause: Exception) -> None:
        advice = f" Remove it with `rpmbench runs {group.name} --remove`."
        reason = f"{type(cause).__name__}: {cause}"
        fault = (
            f"is damaged or is not a run ({reason}).{advice if ID.fullmatch(group.name) else ''}"
        )
        if isinstance(cause, OSError) and cause.errno not in (None, *_LOST):
            fault = f"cannot be read ({reason})."  # nothing may be wrong with it
        super().__init__(f"{group} {fault}")


@contextmanager
def leaving_out_damage() -> Iterator[None]:
    try:
        yield
    except DamagedError as error:
        say(f"Left out: {error}")


def _write(folder: Path, summary: Summary, groups: Groups) -> None:
    run, files = zarr.storage.LocalStore(folder), {}
    write = partial(
        xr.Dataset.to_zarr, store=run, mode="a", consolidated=False, write_empty_chunks=True
    )
    for name, group in groups.items():
        encoding = dict.fromkeys(group.variables, {"compressors": [ZstdCodec(checksum=True)]})  # noqa: RUF024
        write(group, group=name, encoding=encoding)
        root = folder / name
        written = sorted(filter(Path.is_file, root.rglob("*")))
        files[name] = {file.relative_to(root).as_posix(): file.stat().st_size for file in written}
    about = {"rpmbench_format": FORMAT, "kind": type(summary).__name__, "files": files}
    zarr.open_group(run, mode="a").update_attributes({**about, **asdict(summary)})
    for file in folder.rglob("*"):  # the checkpoints go next, and the machine may die after that
        if file.is_file():
            with file.open("r+b") as opened:
                os.fsync(opened.fileno())


def _folders(parent: Path, start: str = "") -> list[str]:
    """Those that are groups, or are named like one. The user may keep others beside them."""
    names = []
    with os_errors(f"Cannot read {parent}"), suppress(FileNotFoundError, NotADirectoryError):
        found = os.scandir(parent)
        names = [entry.name for entry in found if entry.name.startswith(start) and entry.is_dir()]
    return [
        name
        for name in names
        if ID.fullmatch(name) or ((parent / name / "zarr.json").exists() and name[0] != ".")
    ]
