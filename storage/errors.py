"""The errors that reach users as one message."""

import re

# Line ends and tabs are left out.
CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]|\r(?!\n)")


def without_controls(text: str) -> str:
    """Lines that cannot move the cursor or recolour a terminal."""
    return CONTROL_CHARACTERS.sub(" ", text)


class InputError(ValueError):
    """Something the user gave cannot be used. The message names the cause; the exit code is 2."""

    def __str__(self) -> str:
        return without_controls(super().__str__())


def require_utf8(text: str, what: str) -> None:
    """DuckDB takes no other text, and a command line or a file name can hold any bytes."""
    try:
        text.encode()
    except UnicodeEncodeError:
        raise InputError(f"{what} is not UTF-8 text: {text!r}.") from None


def is_interrupt(error: BaseException | None) -> bool:
    """Whether Ctrl-C is behind it. numba and imports wrap that in errors of their own."""
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__cause__ or error.__context__
    return error is not None
