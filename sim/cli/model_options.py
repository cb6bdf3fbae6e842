"""The options that say which model a log's site runs."""

from collections.abc import Callable
from typing import Any

import click

OPTIONS = [
    click.option("--policy", metavar="NAME", help="linucb, thompson or greedy.  [default: linucb]"),
    click.option("--alpha", type=float, help="The site's alpha.  [default: 2.358, or the run's]"),
    click.option("--epsilon", type=float, help="How often greedy explores.  [default: 0.05]"),
    click.option("--ridge", type=float, help="The site's ridge weight.  [default: 1]"),
    click.option("--intercept", is_flag=True, default=None, help="The model has an intercept."),
    click.option(
        "--update-every", metavar="PERIOD", help='Such as 6h or "500 visits".  [default: 24h]'
    ),
    click.option(
        "--defense", metavar="KIND", multiple=True, help="A defense of `sim list`. Repeatable."
    ),
]


def model_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the fields of `ModelOptions`, less the seed."""
    for option in reversed(OPTIONS):
        command = option(command)
    return command
