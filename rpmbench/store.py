"""The results store: a zarr group for each run, built aside and published by one rename."""

from __future__ import annotations

import json
import shutil
import tempfile
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, fields
from pathlib import Path
from typing import TYPE_CHECKING

from .errors import UserError, unknown
from .interfaces import PathLike
from .progress import say
from .result import Result

if TYPE_CHECKING:
    import xarray as xr

FORMAT = 1
DEFAULT = "results"
UNFINISHED = ".unfinished"


class Store:
    def __init__(self, path: PathLike) -> None:
        self.path = Path(path).expanduser()

    def ids(self, unfinished: bool = False) -> list[str]:
        """Those of every group. Names that start with a dot are still being written."""
        groups = {file.parent.name for file in self.path.glob("*/zarr.json")}
        if unfinished:
            groups |= {folder.name for folder in self.path.glob(f"{UNFINISHED}/*")}
        return sorted(name for name in groups if not name.startswith("."))

    def get(self, id: str) -> Result | None:
        """A group's summary. It is read as plain JSON, because zarr is slow to import."""
        file = self.path / id / "zarr.json"
        if not file.parent.exists():
            return None
        try:
            attributes = json.loads(file.read_bytes())["attributes"]
            if (found := attributes["rpmbench_format"]) > FORMAT:
                raise UserError(f"{file.parent} has the newer format {found}. Upgrade rpmbench.")
            return Result(**{field.name: attributes[field.name] for field in fields(Result)})
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise DamagedError(file.parent, error) from None

    def results(self) -> Iterator[Result]:
        for id in self.ids():
            try:
                yield from filter(None, [self.get(id)])
            except DamagedError as error:
                say(f"Left out: {error}")

    def find(self, name: str) -> Result:
        """The run with this id, or with the only id that starts so."""
        ids = self.ids()
        if not ids:
            raise UserError(f"There are no runs in {self.path}. Name another store with --store.")
        matches = [id for id in ids if name and id.startswith(name)]
        if len(matches) > 1:
            raise UserError(f"Several runs start with {name!r}: {', '.join(matches)}.")
        if not matches or not (result := self.get(matches[0])):
            raise unknown("run", name, ids)
        return result

    def load(self, id: str, group: str) -> xr.Dataset:
        import xarray as xr
        import zarr

        run = zarr.storage.LocalStore(self.path / id, read_only=True)  # a path might read as a URL
        try:
            for name, array in zarr.open_group(run, mode="r", path=group).arrays():
                if array.nchunks_initialized < array.nchunks:  # zarr would read zeros
                    raise FileNotFoundError(f"a chunk of {group}/{name} is missing")
            return xr.open_zarr(run, group, chunks=None, consolidated=False).load()
        except (OSError, ValueError, KeyError, RuntimeError) as error:
            raise DamagedError(self.path / id, error) from None

    def unfinished(self, id: str) -> Path:
        """The folder for a run's checkpoints."""
        return self.path / UNFINISHED / id

    def check_writable(self) -> None:
        """Fail now rather than after the training, and leave no trace."""
        nearest = next(path for path in (self.path, *self.path.absolute().parents) if path.exists())
        with self._writing():
            tempfile.TemporaryFile(dir=nearest).close()

    def publish(self, result: Result, groups: Mapping[str, xr.Dataset]) -> None:
        import zarr
        from zarr.codecs import ZstdCodec

        aside = self.path / f".{result.id}.{uuid.uuid4().hex}"
        try:
            with self._writing():
                run = zarr.storage.LocalStore(aside)
                zarr.create_group(run, attributes={"rpmbench_format": FORMAT, **asdict(result)})
                for name, group in groups.items():
                    checked = {"compressors": [ZstdCodec(checksum=True)]}
                    group.to_zarr(
                        run,
                        group=name,
                        mode="a",
                        encoding=dict.fromkeys(group.variables, checked),
                        consolidated=False,
                        write_empty_chunks=True,
                    )
                if not (self.path / "zarr.json").exists():
                    root = {"zarr_format": 3, "node_type": "group", "attributes": {}}
                    (self.path / "zarr.json").write_text(json.dumps(root))
                try:
                    aside.rename(self.path / result.id)
                except OSError:
                    if self.get(result.id) is None:  # or else the same run got there first
                        raise
        finally:
            shutil.rmtree(aside, ignore_errors=True)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise UserError(f"Cannot write to --store {self.path}: {error.strerror}.") from None


class DamagedError(UserError):
    def __init__(self, group: Path, cause: Exception) -> None:
        super().__init__(f"{group} is damaged or is not a run ({type(cause).__name__}: {cause}).")
