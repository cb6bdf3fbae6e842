"""The errors that reach users as one message."""

from collections.abc import Iterator


class InputError(ValueError):
    """Something the user gave cannot be used. The message names the cause; the exit code is 2."""


def causes(error: BaseException | None) -> Iterator[BaseException]:
    """The error, then the one that led to it, and so on."""
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def is_interrupt(error: BaseException) -> bool:
    """Whether Ctrl-C is behind it. numba, DuckDB and imports wrap that in errors of their own."""
    return any(isinstance(cause, KeyboardInterrupt) for cause in causes(error))
