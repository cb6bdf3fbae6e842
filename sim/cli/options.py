"""Options that several commands share."""

from pathlib import Path
from typing import Any

import click

from storage.files import user_path


class ExpandedPath(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return super().convert(user_path(value), param, ctx)


PATH = ExpandedPath(path_type=Path)

out = click.option(
    "--out", type=PATH, help="Folder for the results.  [default: a new one in runs/]"
)
overrides = click.option(
    "--set", "overrides", multiple=True, metavar="KEY=VALUE", help="Change a setting. Repeatable."
)
style = click.option(
    "--format",
    "style",
    type=click.Choice(["table", "csv", "json"]),
    default="table",
    show_default=True,
    help="How to print the result.",
)
output = click.option("--output", type=PATH, help="Save the result as .csv, .json or .parquet.")
workers = click.option(
    "--workers",
    type=int,
    help="How many processes to use on this machine.  [default: one for each core]",
)
scheduler = click.option(
    "--scheduler", metavar="ADDRESS", help="Run on this Dask cluster, not on this machine."
)
