"""Options that several commands share."""

from pathlib import Path

import click

PATH = click.Path(path_type=Path)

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
