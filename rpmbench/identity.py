"""The hashes that name data, experiments and code."""

import ast
import hashlib
import json
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from functools import lru_cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path

from .errors import UserError

_LIBRARIES = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")]
# These import the whole harness or decide nothing about a result.
_BYSTANDERS = {
    "rpmbench",
    "rpmbench.errors",
    "rpmbench.hooks",
    "rpmbench.progress",
    "rpmbench.workspace",
}
_LOADED: dict[str, tuple[ModuleSpec | None, str]] = {}  # each module as it was first hashed


def digest(*parts: object) -> str:
    """Sixteen hex digits that stand for `parts`: bytes, or anything that JSON can hold."""
    state = hashlib.sha256()
    for part in parts:
        data = part if isinstance(part, bytes) else json.dumps(part, sort_keys=True).encode()
        state.update(len(data).to_bytes(8))
        state.update(data)
    return state.hexdigest()[:16]


def code_digest(modules: Iterable[str]) -> str:
    """Stands for `modules` and all that they import, bar libraries, comments and formatting."""
    queue = list(modules)
    packages = {name.partition(".")[0] for name in queue}
    outlines: dict[str, str] = {}
    visited = set(_BYSTANDERS)
    while queue:
        name = queue.pop()
        if name in visited:
            continue
        visited.add(name)
        spec = _spec(name)
        if spec is None or not spec.origin or not spec.origin.endswith(".py"):
            continue
        if name.partition(".")[0] in packages or not is_library(Path(spec.origin)):
            outlines[name], imported = _read(Path(spec.origin).read_bytes(), spec.parent)
            _check_current(spec, outlines[name])
            queue.extend(imported)
    return digest(sorted(outlines.values()))  # a file may be loaded under more than one name


@lru_cache(maxsize=1024)
def _read(source: bytes, package: str | None) -> tuple[str, list[str]]:
    tree = ast.parse(source)
    return digest(_outline(tree)), list(_imports(tree, package))


def _check_current(spec: ModuleSpec, outline: str) -> None:
    """Refuse to give an edited file's hash to the old code that is still in memory."""
    module = sys.modules.get(spec.name)
    if module is None:
        return
    loaded_as, known = _LOADED.get(spec.name, (None, None))
    if known is None or loaded_as is not module.__spec__:  # a reload makes a new spec
        _LOADED[spec.name] = module.__spec__, outline
    elif known != outline:
        raise UserError(f"{spec.origin} was edited after Python loaded it. Reload it, or restart.")


def _spec(name: str) -> ModuleSpec | None:
    """Where a module is, without importing the packages above it."""
    if name in sys.modules:
        module = sys.modules[name]
        return module.__spec__ or ModuleSpec(name, None, origin=getattr(module, "__file__", None))
    package = name.rpartition(".")[0]
    if not package:
        return find_spec(name)
    parent = _spec(package)
    folders = parent and parent.submodule_search_locations
    return PathFinder.find_spec(name, folders) if folders else None


def is_library(path: Path) -> bool:
    return "site-packages" in path.parts or any(map(path.is_relative_to, _LIBRARIES))


def _imports(tree: ast.Module, package: str | None) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield module
            yield from (f"{module}.{alias.name}" for alias in node.names)


def _outline(node: object) -> object:
    """A syntax tree without docstrings. Unlike `ast.dump`, it is the same in every Python."""
    if isinstance(node, list):
        return [_outline(item) for item in node if not _is_docstring(item)]
    if isinstance(node, ast.Constant):
        return repr(node.value)
    if not isinstance(node, ast.AST):
        return node and repr(node)
    # A field that a newer Python adds is empty in code that does not use the new syntax.
    fields = {name: _outline(value) for name, value in ast.iter_fields(node)}
    return [type(node).__name__, {name: value for name, value in fields.items() if value}]


def _is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
