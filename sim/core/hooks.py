"""Users' plain classes as attacks, defenses and policies."""

from functools import cache
from types import new_class


@cache
def with_defaults(kind: type, base: type) -> type:
    """The class, with whichever of the base's optional hooks it does not define."""
    if base in kind.__mro__:
        return kind
    names = {"__module__": kind.__module__, "__doc__": kind.__doc__, "__init__": kind.__init__}  # type: ignore[misc]
    return new_class(kind.__name__, (kind, base), exec_body=lambda body: body.update(names))


def is_shipped(plugin: object) -> bool:
    """Whether its class is one of poisonsim's own. A user's subclass of one is not."""
    return type(plugin).__module__.startswith("sim.")
