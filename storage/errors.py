"""The errors that reach users as one message."""


class InputError(ValueError):
    """Something the user gave cannot be used. The message names the cause; the exit code is 2."""
