"""The copy of a user's source that a run keeps. It is written out on request, and never run."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath, PureWindowsPath

lazy import numpy as np
lazy import xarray as xr

from ..errors import UserError
from ..filesystem import PathLike, filling
from .store import Store
from .summaries import Result

GROUP = "source"


def source_group(files: Mapping[Path, bytes]) -> xr.Dataset:
    """The files end to end, named from the folder that holds them all."""
    root = os.path.commonpath([file.parent for file in files])
    sizes = {file.relative_to(root).as_posix(): len(content) for file, content in files.items()}
    content = np.frombuffer(b"".join(files.values()), np.uint8)
    return xr.Dataset({"content": ("byte", content)}, attrs={"files": list(sizes.items())})


def stored_source(store: Store, run: str) -> dict[str, bytes]:
    if GROUP not in store.groups(run):
        return {}
    group, files = store.load(run, GROUP), {}
    content = group["content"].values.tobytes()
    for name, size in group.attrs["files"]:
        files[name], content = content[:size], content[size:]
    return files


def write_source(store: Store, run: str, out: PathLike) -> list[Path]:
    if not (files := stored_source(store, run)):
        raise UserError(
            f"Run {run} keeps no source: its plugins are installed, or it has format 1."
        )
    for name in files:  # the store may be someone else's
        if (path := PureWindowsPath(name)).anchor or ".." in path.parts or path.suffix != ".py":
            raise UserError(f"Run {run} names a source file {name!r}, which is not safe to write.")
    folder = Path(out).expanduser()
    with filling(folder) as scratch:
        for name, content in files.items():
            (scratch / name).parent.mkdir(parents=True, exist_ok=True)
            (scratch / name).write_bytes(content)
    return [folder / name for name in files]


def find_solver_file(store: Store, run: Result) -> str:
    """Its "file.py:Class" on this machine. A file that is as it was goes before an edited one."""
    then, _, name = str(run.source).rpartition(":")
    found = dict(_readable(store, then))
    copies = stored_source(store, run.id).values()
    same = [file for file, content in found.items() if content in copies]
    edited = [file for file, content in found.items() if name.encode() in content]
    for file in same or edited:
        return f"{file}:{name}"
    raise UserError(
        f"Run {run.id} needs the class {name} from its solver's file, which was {then}. "
        f"{advice(store, run)}"
    )


def advice(store: Store, run: Result) -> str:
    """How to get at the solver that a run was trained with."""
    naming = "Name the file that it was trained with, as --solver FILE.py:CLASS."
    if GROUP not in store.groups(run.id):
        return naming
    return f"{naming} `rpmbench runs {run.id} --source DIR` writes out the store's copy."


def _readable(store: Store, then: str) -> Iterator[tuple[Path, bytes]]:
    """Where it was; and each end of that path, beside the store and in the working folder."""
    parts = PurePosixPath(then.replace("\\", "/")).parts
    folders = (store.path.absolute().parent, Path.cwd())
    ends = (folder.joinpath(*parts[start:]) for start in range(1, len(parts)) for folder in folders)
    for file in map(Path.resolve, (Path(then), *ends)):
        if file.suffix == ".py" and file.is_file() and not store.holds(file):
            with suppress(PermissionError):
                yield file, file.read_bytes()
