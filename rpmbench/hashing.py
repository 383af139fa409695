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
from typing import NamedTuple

from .errors import UserError

_LIBRARIES = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")]

# The harness's own source is in no run's id. Raise this when a change alters what a run learns or
# scores, which `test_pinned_losses.py` shows. Every run is then trained again.
HARNESS_VERSION = 1

# The built-in plugins, and the blocks that their networks are made of.
_BUILT_IN = ("rpmbench.solvers", "rpmbench.plugins", "rpmbench.tasks", "rpmbench.nn")
_LOADED: dict[str, tuple[ModuleSpec | None, str]] = {}  # each module as it was first hashed


def digest(*parts: object) -> str:
    """Sixteen hex digits that stand for `parts`: bytes, or anything that JSON can hold."""
    state = hashlib.sha256()
    for part in parts:
        data = part if isinstance(part, bytes) else json.dumps(part, sort_keys=True).encode()
        state.update(len(data).to_bytes(8))
        state.update(data)
    return state.hexdigest()[:16]


class Source(NamedTuple):
    module: str
    file: Path
    content: bytes
    outline: str  # a hash of it, without comments, formatting and the wording of errors


def code_digest(modules: Iterable[str]) -> str:
    # A file may be loaded under more than one name, and so names do not count.
    return digest(sorted(source.outline for source in sources_of(modules)))


def sources_of(modules: Iterable[str]) -> Iterator[Source]:
    """`modules` and all that they import, but for libraries and the harness."""
    queue = list(modules)
    packages = {name.partition(".")[0] for name in queue}
    visited = set()
    while queue:
        name = queue.pop()
        if name in visited:
            continue
        visited.add(name)
        spec = _spec(name)
        if spec is None or not spec.origin or not spec.origin.endswith(".py"):
            continue
        if name.partition(".")[0] in packages or not is_library(Path(spec.origin)):
            content = Path(spec.origin).read_bytes()
            outline, imported = _read(content, spec.parent)
            _check_current(spec, outline)
            yield Source(name, Path(spec.origin), content, outline)
            queue.extend(other for other in imported if _is_followed(name, other))


def is_ours(module: str) -> bool:
    return module.partition(".")[0] == "rpmbench"


def _is_followed(importer: str, imported: str) -> bool:
    """What a user's code takes from rpmbench is left to the probe, so an upgrade retrains less."""
    return not is_ours(imported) or (is_ours(importer) and imported.startswith(_BUILT_IN))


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
    if isinstance(node, ast.Raise) and isinstance(node.exc, ast.Call):
        return ["Raise", _outline(node.exc.func)]
    if not isinstance(node, ast.AST):
        return node and repr(node)
    # A field that a newer Python adds is empty in code that does not use the new syntax.
    fields = {name: _outline(value) for name, value in ast.iter_fields(node)}
    return [type(node).__name__, {name: value for name, value in fields.items() if value}]


def _is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
