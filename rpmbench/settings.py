"""Applying `--set owner.name=value` to the frozen dataclasses that own the settings."""

import os
from collections.abc import Mapping, Set
from dataclasses import asdict, replace
from typing import Annotated, Any, get_args, get_origin, get_type_hints

from pydantic_core import to_jsonable_python
lazy from pydantic import TypeAdapter, ValidationError

from .errors import UserError, unknown

Owners = Mapping[str, Any]  # a frozen dataclass for "solver", "train", "task" and each objective


def flatten(owners: Owners) -> dict[str, Any]:
    """Every setting under its full name, as JSON would hold it."""
    return {
        f"{owner}.{name}": _as_json(value)
        for owner, settings in owners.items()
        for name, value in asdict(settings).items()
    }


def _as_json(value: Any) -> Any:
    """A path becomes text, and a set a list in order."""
    return to_jsonable_python(sorted(value) if isinstance(value, Set) else value)


def difference(owners: Owners, defaults: Owners) -> dict[str, Any]:
    """The settings that are not as in `defaults`."""
    usual = flatten(defaults)
    return {key: value for key, value in flatten(owners).items() if value != usual[key]}


def override(owners: Owners, changes: Mapping[str, Any]) -> Owners:
    """`owners` with `changes` made. Values may be text, as typed on the command line."""
    values = _by_owner(owners, changes)
    return {owner: replace(settings, **values[owner]) for owner, settings in owners.items()}


def restore(owners: Owners, stored: Mapping[str, Any]) -> Owners:
    """The settings of a stored run. One that was added since takes its class's default."""
    values = _by_owner(owners, stored, limited=False)  # it may be older than a limit
    return {owner: type(settings)(**values[owner]) for owner, settings in owners.items()}


def alternatives(owners: Owners, key: str, given: Any) -> list[Any]:
    """The values that a sweep gives one setting: in a list, or between commas.

    For a setting that is itself a list, several values take a list of lists.
    """
    items = given if isinstance(given, list | tuple) else []
    if not _takes_a_list(_hint(owners, key)):
        values = split_values(given)
    elif items and all(isinstance(item, list | tuple) for item in items):
        values = [split_values(item) for item in items]
    else:
        values = [split_values(given)]
    if not values:
        raise UserError(f"The setting {key} has an empty list of values.")
    return [_convert(key, value, _hint(owners, key)) for value in values]


def split_values(given: Any) -> list[Any]:
    """From one value, a list of them, or text with commas between them."""
    if isinstance(given, str):
        return [part.strip() for part in given.split(",") if part.strip()]
    if isinstance(given, list | tuple | range):
        return [*split_values(item) for item in given]
    return [given]


def assignments(settings: Mapping[str, Any]) -> list[str]:
    """Each as `--set` would take it."""
    return [f"{key}={spell(value)}" for key, value in settings.items()]


def spell(value: object) -> str:
    """A setting's value as `--set` takes it."""
    if isinstance(value, list | tuple):
        return ",".join(map(spell, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def _by_owner(
    owners: Owners, changes: Mapping[str, Any], limited: bool = True
) -> dict[str, dict[str, Any]]:
    known = flatten(owners)
    values: dict[str, dict[str, Any]] = {owner: {} for owner in owners}
    for key, value in changes.items():
        if key not in known:
            raise unknown("setting", key, known)
        owner, _, name = key.rpartition(".")
        values[owner][name] = _convert(key, value, _hint(owners, key, limited))
    return values


def _hint(owners: Owners, key: str, limited: bool = True) -> Any:
    owner, _, name = key.rpartition(".")
    return get_type_hints(type(owners[owner]), include_extras=limited)[name]


def _convert(key: str, value: Any, hint: Any) -> Any:
    given = os.fspath(value) if isinstance(value, os.PathLike) else value
    if isinstance(value, str) and _takes_a_list(hint):
        given = split_values(value)
    try:
        return TypeAdapter(hint).validate_python(given)
    except ValidationError as error:
        reasons = dict.fromkeys(problem["msg"] for problem in error.errors())
        expected = ", or ".join(reason.replace("Input should", "it should") for reason in reasons)
        raise UserError(f"The setting {key} cannot be {value!r}: {expected}.") from None


def _takes_a_list(hint: Any) -> bool:
    return get_origin(get_args(hint)[0] if get_origin(hint) is Annotated else hint) is tuple
