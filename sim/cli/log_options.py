"""The options of every command that reads an interaction log."""

from collections.abc import Callable
from typing import Any

import click

OPTIONS = {
    "--arm-column": ("NAME", "The column with the arm shown.  [default: arm, item_id, ...]"),
    "--reward-column": ("NAME", "The column with the reward.  [default: reward, click, ...]"),
    "--account-column": ("NAME", "The column with the account.  [default: user_id, ...]"),
    "--time-column": ("NAME", "The column with the time.  [default: timestamp, ...]"),
    "--features": ("A,B,X*", "The numeric columns that make up the context. * matches any text."),
    "--one-hot": (
        "A,B,X*",
        "Columns of categories to add to the context, as a 0 or 1 for each value.",
    ),
    "--columns": ("A,B,C", "For a log with no header: names for its columns, left to right."),
    "--encoding": ("NAME", "The encoding of text files, such as cp1252.  [default: utf-8]"),
}


def log_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the fields of `LogSettings`. Each is None unless it was given."""
    for name, (metavar, help_) in reversed(OPTIONS.items()):
        command = click.option(name, metavar=metavar, help=help_)(command)
    return command
