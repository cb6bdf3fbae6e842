"""The errors that reach users as one message."""


class InputError(ValueError):
    """Something the user gave cannot be used. The message names the cause; the exit code is 2."""


def is_interrupt(error: BaseException | None) -> bool:
    """Whether Ctrl-C is behind it. numba and imports wrap that in errors of their own."""
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__cause__ or error.__context__
    return error is not None
