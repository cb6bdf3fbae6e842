"""The settings that say how to read a table or a log. Importing them loads no reader."""

from typing import Annotated

from pydantic import AfterValidator, BeforeValidator

from sim.core.settings import Settings, without_numpy


def _split_names(names: object) -> object:
    if isinstance(names, str):
        return [name.strip() for name in names.split(",") if name.strip()]
    return list(names) if isinstance(names, tuple) else without_numpy(names)


def _known_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ValueError(f'{name!r} is not a text encoding. Try "cp1252" or "utf-16"') from None
    return name


Names = Annotated[list[str], BeforeValidator(_split_names)]
"""A list of names, or one text with commas between them."""
Encoding = Annotated[str, AfterValidator(_known_encoding)]


class TableSettings(Settings):
    encoding: Encoding = "utf-8"
    columns: Names | None = None
    """For a file with no header: what to call its columns, from left to right."""


class LogSettings(TableSettings):
    arm_column: str | None = None
    reward_column: str | None = None
    account_column: str | None = None
    time_column: str | None = None
    features: Names | None = None
    one_hot: Names | None = None


def spelled(setting: str, prefix: str) -> str:
    """A setting as the user would write it, such as `world.one_hot` or `--one-hot`."""
    return prefix + (setting.replace("_", "-") if prefix.startswith("--") else setting)
