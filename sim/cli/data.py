from pathlib import Path

import click

from sim.cli import options


@click.group(epilog="Example: sim data prepare jokerec_30day")
def command() -> None:
    """Download data sets and prepare their vectors ahead of a run."""


@command.command("list", epilog="Example: sim data list")
@options.style
def list_(style: str) -> None:
    """Show the public data sets, and which are on this machine."""
    import pyarrow as pa

    from sim.core.cache import cache_folder
    from sim.report.tables import show
    from sim.world.sources.datasets import DATASETS

    rows = [
        {"name": name, "holds": dataset.about, "downloaded": dataset.is_downloaded()}
        for name, dataset in DATASETS.items()
    ]
    show(pa.Table.from_pylist(rows), style)
    click.echo(f"The cache is {cache_folder()}. POISONSIM_CACHE moves it.", err=True)


@command.command("fetch", epilog="Example: sim data fetch ml-latest-small")
@click.argument("name")
@click.option("--from", "origin", type=options.PATH, help="Copy the published files from here.")
def fetch_(name: str, origin: Path | None) -> None:
    """Download a data set into the cache, and print its folder.

    NAME is one from `sim data list`.
    """
    from sim.core.errors import InputError, suggest
    from sim.world.sources.datasets import DATASETS
    from sim.world.sources.fetch import fetch

    if name not in DATASETS:
        raise InputError(f"Unknown data set {name!r}. {suggest(name, DATASETS)}")
    if origin:
        from sim.world.sources.download import adopt

        adopt(DATASETS[name], origin)
    click.echo(fetch(DATASETS[name]))


@command.command(epilog="Example: sim data prepare movierec_ml25m --set world.path=ml-25m.zip")
@click.argument("scenario")
@options.overrides
def prepare(scenario: str, overrides: tuple[str, ...]) -> None:
    """Make and cache a scenario's vectors, and report on them.

    SCENARIO is a TOML file, or a name from `sim list`.
    """
    from sim.config.scenario import load_scenario
    from sim.report.tables import printable

    vectors = load_scenario(scenario, overrides).world.load()
    (users, dim), arms = vectors.users.shape, len(vectors.arms)
    size = f"{vectors.name}: {users:,} users, {arms:,} arms, {dim} dimensions"
    click.echo("\n".join(map(printable, [size, *vectors.notes])))
