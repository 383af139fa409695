"""`--solver path/to/file.py:ClassName`: a solver from a file that is not installed."""

import importlib
import sys
import traceback
import uuid
from copy import copy
from dataclasses import dataclass
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from types import FunctionType, ModuleType

from ..api.plugin import Solver
from ..errors import UserError, unknown
from ..filesystem import is_file
from ..hashing import is_library, is_ours
from .adapters import as_solver
from .inputs import Inputs
lazy from ..runtime.seeding import seeded


@dataclass
class _Load:
    """The file that was loaded last, and what that did to the process."""

    path: Path
    inputs: Inputs
    folders: list[str]  # that it put on the import path
    known_before: set[str]  # the modules that were there already
    module: ModuleType | None = None
    in_use: bool = False  # whether the user holds an instance of one of its classes


_last: list[_Load] = []


@dataclass(frozen=True)
class Script:
    source: str  # "path/to/file.py:ClassName"
    module: str  # the file's, which may only import the class
    inputs: Inputs

    @property
    def modules(self) -> list[str]:
        """Its own, and any beside it that it imported by other means than a statement."""
        inputs = self.inputs
        near = (name for name, file in inputs.modules.items() if file.is_relative_to(inputs.folder))
        return [self.module, *near]


def names_a_file(solver: str) -> bool:
    return solver.endswith(".py") or solver.rpartition(":")[0].endswith(".py")


def solver_from_file(solver: str, afresh: bool = True) -> Solver:
    """The file, and the local modules that it imports, are read again.

    Unless `afresh`, classes that the user holds are kept, if nothing that they read has changed.
    """
    given, _, name = (solver, "", "") if solver.endswith(".py") else solver.rpartition(":")
    path = Path(given).expanduser().resolve()
    if not is_file(path):
        raise UserError(f"--solver names the file {path}, which does not exist.")
    if afresh or not any(
        last.in_use and last.path == path and last.inputs.unchanged() for last in _last
    ):
        _forget_the_last()
        _load(path)
    module, inputs = _last[0].module, _last[0].inputs
    assert module
    own = [
        key
        for key, value in vars(module).items()
        if isinstance(value, type) and value.__module__ == module.__name__
    ]
    if not name:
        raise UserError(f"Name the class too: {given}:CLASS. It has: {', '.join(own) or 'none'}.")
    if not hasattr(module, name):
        raise unknown(f"class in {path.name}:", name, own)
    found = copy(as_solver(getattr(module, name)))
    found.name = f"{path.name}:{name}"
    found.script = Script(f"{path}:{name}", module.__name__, inputs)
    return found


def keep_picklable() -> None:
    """Keep instances of the last file's classes picklable, whatever is loaded after it."""
    _last[0].in_use = True


def _place(path: Path) -> tuple[Path, list[str]]:
    """The folder that holds it or its outermost package, and its dotted name from there."""
    root, parts = path.parent, [path.stem]
    while (root / "__init__.py").exists() and root.name.isidentifier():
        root, parts = root.parent, [root.name, *parts]
    return root, parts


def _load(path: Path) -> None:
    """As Python would run it, with its folder first on the path; or as a part of its package."""
    root, parts = _place(path)
    folders = list(dict.fromkeys([str(root), str(path.parent)]))
    _last[:] = [load := _Load(path, Inputs(root), folders, set(sys.modules))]
    sys.path[:0] = folders
    importlib.invalidate_caches()
    # Cached bytecode would hide an edit that keeps a file's size and falls in the same second.
    usual, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        with seeded(), load.inputs.watched():
            load.module = _import(path, root, parts)
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if Path(frame.filename).is_relative_to(root)]
        place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
        raise UserError(
            f"{path} cannot be imported: {type(error).__name__}: {error}{place}"
        ) from None
    finally:
        sys.dont_write_bytecode = usual


def _import(path: Path, root: Path, parts: list[str]) -> ModuleType:
    """Under its own name, unless that would displace a module that is in use."""
    outermost = root / parts[0] / "__init__.py" if parts[1:] else path
    found = all(map(str.isidentifier, parts)) and _origin(parts[0]) == outermost
    if found and ".".join(parts) not in sys.modules:
        return importlib.import_module(".".join(parts))
    alias = f"rpmbench_file_{path.stem}".replace(".", "_")
    spec = spec_from_file_location(".".join([*parts[:-1], alias]) if found else alias, path)
    assert spec, "it is a .py file"
    assert spec.loader
    sys.modules[spec.name] = module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _origin(name: str) -> Path | None:
    spec = sys.modules[name].__spec__ if name in sys.modules else find_spec(name)
    return Path(spec.origin).resolve() if spec and spec.origin else None


def _forget_the_last() -> None:
    """So that an edit takes effect, and two folders can each have their own `layers.py`."""
    if not _last:
        return
    last = _last.pop()
    for name in set(sys.modules) - last.known_before:
        file = Path(getattr(sys.modules[name], "__file__", None) or "/")
        local = any(map(file.is_relative_to, last.folders)) and not is_library(file)
        # Whichever module read a file must read it again, wherever that module lives.
        if (local and not is_ours(name)) or (last.inputs.hashes and name in last.inputs.modules):
            module = sys.modules.pop(name)
            if last.in_use:
                sys.modules[alias := f"rpmbench_earlier_{uuid.uuid4().hex}"] = module
                _move(module, name, alias)
    for folder in last.folders:
        if folder in sys.path:
            sys.path.remove(folder)


def _move(owner: object, module: str, alias: str) -> None:
    """Pickle finds a class or a function by the name of its module."""
    for member in list(vars(owner).values()):
        if isinstance(member, type | FunctionType) and member.__module__ == module:
            member.__module__ = alias
            _move(member, module, alias)
