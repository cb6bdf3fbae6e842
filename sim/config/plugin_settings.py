"""A plug-in's constructor arguments, as a table of settings."""

import dataclasses
import inspect
import json
from copy import deepcopy
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

import numpy as np
from pydantic import BeforeValidator, ConfigDict, Field, Strict, create_model
from pydantic_core import to_json

from sim.core.errors import InputError
from sim.core.settings import Settings


class _Arguments(Settings):
    # TOML has no tuples, paths or arrays, so lists and text must convert to them.
    model_config = ConfigDict(arbitrary_types_allowed=True, strict=False)


@cache
def settings_of(kind: type, supplied: tuple[str, ...] = ()) -> type[Settings]:
    """The constructor's named arguments, other than those that the site supplies."""
    try:
        hints = get_type_hints(kind.__init__, include_extras=True)  # type: ignore[misc]
    except NameError as error:
        raise InputError(f"The type hints of {kind.__name__} cannot be read: {error}.") from error
    declared = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
    factories = {
        field.name: field.default_factory
        for field in declared
        if field.default_factory is not dataclasses.MISSING
    }
    fields: dict[str, Any] = {}
    for name, argument in inspect.signature(kind).parameters.items():
        if name in supplied or argument.kind in (argument.VAR_KEYWORD, argument.VAR_POSITIONAL):
            continue
        if name.startswith("_"):  # a dataclass's private state
            continue
        default = factories[name]() if name in factories else argument.default
        field = Field() if default is argument.empty else Field(default_factory=_constant(default))
        fields[name] = (_checked(hints.get(name, _hint_from(default))), field)
    return create_model(kind.__name__, __base__=_Arguments, **fields)


def given_settings(settings: Settings) -> dict[str, Any]:
    """Copies of the settings that were given. The constructor makes its own defaults."""
    return {name: deepcopy(value) for name, value in settings if name in settings.model_fields_set}


def settings_as_json(settings: Settings) -> dict[str, Any]:
    values: dict[str, Any] = json.loads(
        to_json(dict(settings), fallback=_describe, inf_nan_mode="strings")
    )
    return values


def _constant(value: object) -> Any:
    return lambda: value


def _hint_from(default: object) -> Any:
    """With no annotation, a default that TOML cannot spell says what to make of the setting."""
    return next((kind for kind in (tuple, Path, np.ndarray) if isinstance(default, kind)), Any)


def _checked(hint: Any) -> Any:
    """Numbers, flags and text must be given as such. Arrays are made from lists."""
    origin, parts = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return Annotated[_checked(parts[0]), *parts[1:]]
    if origin in (Union, UnionType):
        return Union[*(part if part is NoneType else _checked(part) for part in parts)]
    if np.ndarray in (hint, origin) or hint is np.typing.NDArray or origin is np.typing.NDArray:
        return Annotated[np.ndarray, BeforeValidator(np.array)]
    return Annotated[hint, Strict()] if hint in (int, float, bool, str) else hint


def _describe(value: object) -> object:
    """Something that stays the same from run to run, as an address in a repr would not."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if inspect.isroutine(value) or isinstance(value, type | np.ufunc):
        return value.__name__
    return type(value).__name__
