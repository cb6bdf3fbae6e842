import click


@click.command(epilog="Example: sim list")
def command() -> None:
    """Show the shipped scenarios, policies, attacks and defenses."""
    from sim.report.catalogue import catalogue

    click.echo(catalogue())
