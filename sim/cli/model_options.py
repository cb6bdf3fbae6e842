"""The options that say which model a log's site runs."""

from collections.abc import Callable
from typing import Any

import click

OPTIONS = [
    click.option("--policy", metavar="NAME", help="linucb, thompson or greedy.  [default: linucb]"),
    click.option(
        "--alpha",
        type=float,
        help="How much the site explores.  [default: 2.358, or a run folder's own]",
    ),
    click.option(
        "--epsilon", type=float, help="The chance that greedy shows a random arm.  [default: 0.05]"
    ),
    click.option(
        "--ridge", type=float, help="The penalty of each arm's ridge regression.  [default: 1]"
    ),
    click.option("--intercept", is_flag=True, default=None, help="The model has an intercept."),
    click.option(
        "--update-every",
        metavar="PERIOD",
        help='How often the model is updated, such as 6h or "500 visits".  [default: 24h]',
    ),
    click.option(
        "--defense",
        metavar="KIND",
        multiple=True,
        help="Pass the log through this defense: a name from `sim list`, or FILE.py:CLASS. "
        "Repeatable.",
    ),
]


def model_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the fields of `ModelOptions`, less the seed."""
    for option in reversed(OPTIONS):
        command = option(command)
    return command
