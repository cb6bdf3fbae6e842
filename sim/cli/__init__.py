"""The `sim` command. Each subcommand is one file, and does its heavy imports when it runs."""

import atexit
import gc
import io
import sys
from pkgutil import resolve_name

import click

from sim.cli import interrupts
from sim.core.errors import InputError, is_interrupt, without_controls

COMMANDS = [
    "run",
    "query",
    "sweep",
    "bench",
    "leaderboard",
    "audit",
    "scan",
    "reproduce",
    "report",
    "list",
    "data",
]


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return resolve_name(f"sim.cli.{cmd_name}:command") if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> None:
        atexit.register(gc.freeze)  # or Python searches numba's many objects for garbage at exit
        if isinstance(sys.stdout, io.TextIOWrapper):  # its encoding may lack a label's letters
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            with interrupts.remembered():
                super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when a reader such as `head` has seen enough
        except (Exception, KeyboardInterrupt) as error:
            if is_interrupt(error):
                _stop("Interrupted.", 130)
            if isinstance(error, InputError):
                _stop(str(error), 2)
            if isinstance(error, OSError):
                _stop(str(error), 1)
            if isinstance(error, MemoryError):
                _stop("Out of memory.", 1)
            raise


def _stop(message: str, code: int) -> None:
    click.echo(f"Error: {without_controls(message)}", err=True)
    sys.exit(code)


@click.group(cls=Commands, epilog="Example: sim run movierec_30day")
@click.version_option(package_name="poisonsim")
def main() -> None:
    """Simulate data poisoning of LinUCB recommenders, and the defenses against it."""
