"""The results store: a zarr group for each run, built aside and published by one rename."""

from __future__ import annotations

import json
import os
import tempfile
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, fields
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from .errors import UserError, unknown
from .interfaces import PathLike
from .progress import say
from .result import KINDS, Result, Summary
from .workspace import Workspace, make_folder, remove_folder, write_whole

if TYPE_CHECKING:
    import xarray as xr

FORMAT = 1
DEFAULT = "results"
UNFINISHED = ".unfinished"
_FIELDS = {kind: [field.name for field in fields(kind)] for kind in KINDS.values()}

S = TypeVar("S", bound=Summary)


class Store:
    def __init__(self, path: PathLike) -> None:
        self.path = Path(path).expanduser()

    def ids(self, start: str = "", unfinished: bool = False) -> list[str]:
        """Those of the groups, and if asked of the unfinished runs, that start so."""
        folders = [self.path, self.path / UNFINISHED] if unfinished else [self.path]
        return sorted({name for folder in folders for name in _folders(folder, start)})

    def summary(self, id: str) -> Summary | None:
        """A group's attributes. They are read as plain JSON, because zarr is slow to import."""
        folder = self.path / id
        if not folder.exists():
            return None
        try:
            attributes = json.loads((folder / "zarr.json").read_bytes())["attributes"]
            if (found := attributes["rpmbench_format"]) > FORMAT:
                raise UserError(f"{folder} has the newer format {found}. Upgrade rpmbench.")
            if attributes["id"] != id:
                raise ValueError(f"it holds {attributes['id']}, and must have that name")
            kind = KINDS[attributes["kind"]]
            return kind(*(attributes[name] for name in _FIELDS[kind]))
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise DamagedError(folder, error) from None

    def get(self, id: str, kind: type[S] = Result) -> S | None:  # type: ignore[assignment]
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

    def resolve(self, name: str, unfinished: bool = False) -> str:
        """This id, or the only one that starts so."""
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

    def find(self, name: str) -> Result:
        """A run or an evaluation, by its id or the start of it."""
        if result := self.get(id := self.resolve(name)):
            return result
        raise UserError(f"{id} is neither a run nor an evaluation.")

    def find_run(self, name: str) -> Result:
        """The run of that name, or the one that the group of that name was made from."""
        summary = self.summary(self.resolve(name))
        return self.find(summary.run if summary else name)

    def groups(self, id: str) -> list[str]:
        return sorted(self.check_whole(id))

    def load(self, id: str, group: str, names: Sequence[str] | None = None) -> xr.Dataset:
        """All of a group's variables, or those in `names` that it has."""
        import xarray as xr
        import zarr

        run = zarr.storage.LocalStore(self.path / id, read_only=True)  # a path might read as a URL
        self.check_whole(id, group)
        try:
            opened = xr.open_zarr(run, group, chunks=None, consolidated=False)
            return (opened[[one for one in names if one in opened]] if names else opened).load()
        except (OSError, ValueError, KeyError, RuntimeError) as error:
            raise DamagedError(self.path / id, error) from None

    def check_whole(self, id: str, group: str | None = None) -> list[str]:
        """Gives the groups. zarr would read a missing chunk as zeros, and skip a missing array."""
        folder = self.path / id
        try:
            listed = json.loads((folder / "zarr.json").read_bytes())["attributes"]["files"]
            for name in [group] if group else listed:
                for file in listed[name]:
                    if not os.path.isfile(f"{folder}/{name}/{file}"):  # noqa: PTH113 (Path is slow)
                        raise FileNotFoundError(f"{name}/{file} is missing")
        except (OSError, ValueError, KeyError) as error:
            raise DamagedError(folder, error) from None
        return list(listed)

    def check_exists(self) -> None:
        if not self.path.is_dir():
            raise UserError(f"There is no store at {self.path}. Start one with `rpmbench run`.")

    def workspace(self, id: str) -> Workspace:
        return Workspace(self.path / UNFINISHED / id)

    def check_writable(self) -> None:
        """Fail now rather than after the training, and leave no trace."""
        nearest = next(path for path in (self.path, *self.path.absolute().parents) if path.exists())
        with self._writing():
            tempfile.TemporaryFile(dir=nearest).close()

    def publish(self, summary: S, groups: Mapping[str, xr.Dataset]) -> S:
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

    def remove(self, id: str) -> None:
        """By a rename first, so that no reader finds half of it."""
        with self._writing():
            if (self.path / id).exists():
                aside = self.path / UNFINISHED / f".{id}.{uuid.uuid4().hex}"
                make_folder(aside)
                (self.path / id).rename(aside / id)
                remove_folder(aside)
            self.workspace(id).clear()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise UserError(f"Cannot write to --store {self.path}: {error.strerror}.") from None


class DamagedError(UserError):
    def __init__(self, group: Path, cause: Exception) -> None:
        super().__init__(f"{group} is damaged or is not a run ({type(cause).__name__}: {cause}).")


@contextmanager
def leaving_out_damage() -> Iterator[None]:
    try:
        yield
    except DamagedError as error:
        say(f"Left out: {error}")


def _write(folder: Path, summary: Summary, groups: Mapping[str, xr.Dataset]) -> None:
    import zarr
    from zarr.codecs import ZstdCodec

    run, files = zarr.storage.LocalStore(folder), {}
    for name, group in groups.items():
        encoding = dict.fromkeys(group.variables, {"compressors": [ZstdCodec(checksum=True)]})  # noqa: RUF024
        group.to_zarr(
            run,
            group=name,
            mode="a",
            encoding=encoding,
            consolidated=False,
            write_empty_chunks=True,
        )
        own = (file for file in (folder / name).rglob("*") if file.is_file())
        files[name] = sorted(file.relative_to(folder / name).as_posix() for file in own)
    about = {"rpmbench_format": FORMAT, "kind": type(summary).__name__, "files": files}
    zarr.open_group(run, mode="a").update_attributes({**about, **asdict(summary)})


def _folders(parent: Path, start: str = "") -> list[str]:
    """Names that start with a dot are not groups, or not yet."""
    try:
        with os.scandir(parent) as entries:
            names = [one.name for one in entries if one.name.startswith(start) and one.is_dir()]
    except (FileNotFoundError, NotADirectoryError):
        return []
    return [name for name in names if not name.startswith(".")]
