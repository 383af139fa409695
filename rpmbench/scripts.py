"""`--solver path/to/file.py:ClassName`: a solver from a file that is not installed."""

import importlib
import sys
import traceback
from copy import copy
from dataclasses import dataclass
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

from .adapters import as_solver
from .errors import UserError, unknown
from .identity import is_library
from .inputs import Inputs
from .interfaces import Solver
from .paths import is_file

_folders: list[str] = []  # those that the last file put on the import path
_last: list[Inputs] = []  # what it took in
_known_before: set[str] = set()  # the modules that were there before it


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


def solver_from_file(solver: str) -> Solver:
    """The file, and the local modules that it imports, are read afresh each time."""
    given, _, name = (solver, "", "") if solver.endswith(".py") else solver.rpartition(":")
    path = Path(given).expanduser().resolve()
    if not is_file(path):
        raise UserError(f"--solver names the file {path}, which does not exist.")
    root, parts = _place(path)
    _forget_the_last()
    _last[:] = [inputs := Inputs(root)]
    with inputs.watched():
        module = _load(path, root, parts)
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


def _place(path: Path) -> tuple[Path, list[str]]:
    """The folder that holds it or its outermost package, and its dotted name from there."""
    root, parts = path.parent, [path.stem]
    while (root / "__init__.py").exists() and root.name.isidentifier():
        root, parts = root.parent, [root.name, *parts]
    return root, parts


def _load(path: Path, root: Path, parts: list[str]) -> ModuleType:
    """As Python would run it, with its folder first on the path; or as a part of its package."""
    _folders[:] = dict.fromkeys([str(root), str(path.parent)])
    sys.path[:0] = _folders
    importlib.invalidate_caches()
    # Cached bytecode would hide an edit that keeps a file's size and falls in the same second.
    usual, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        return _import(path, root, parts)
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [one for one in frames if Path(one.filename).is_relative_to(root)]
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
    for name in set(sys.modules) - _known_before if _folders else ():
        file = Path(getattr(sys.modules[name], "__file__", None) or "/")
        local = any(map(file.is_relative_to, _folders)) and not is_library(file)
        if local and name.partition(".")[0] != __package__:
            del sys.modules[name]
    # Whichever module read a file must read it again, wherever that module lives.
    for name in (name for inputs in _last if inputs.hashes for name in inputs.modules):
        sys.modules.pop(name, None)
    for folder in _folders:
        if folder in sys.path:
            sys.path.remove(folder)
    _known_before.clear()
    _known_before.update(sys.modules)
