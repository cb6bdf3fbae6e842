"""From a page to one HTML file that has no script and loads nothing."""

from importlib.metadata import version
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from sim.core.errors import InputError
from sim.report.page.blocks import Chart, Page, text
from sim.report.page.export import save_figures
from sim.report.page.plot import Plot, colours_for
from storage.files import drafting

MARK = '<meta name="generator" content="poisonsim">'


def check_page_file(file: Path) -> None:
    """Refuse a file that `write_page` would, before any work is done for it."""
    if file.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"A report's name must end in .html, not {file.name!r}.")
    if not file.parent.is_dir():
        raise InputError(f"{file.parent} is not a folder.")
    if file.exists() and not (file.is_file() and MARK.encode() in file.read_bytes()):
        raise InputError(f"{file} already exists, and is not a report. Name a new file.")


def write_page(page: Page, file: Path, figures: Path | None = None) -> None:
    """Write the page, in place of an earlier one, and its charts and tables to `figures`."""
    check_page_file(file)
    if figures is not None:
        save_figures(page, figures)
    with drafting(file) as draft:
        draft.write_text(html_of(page), encoding="utf-8", errors="replace")


def html_of(page: Page) -> str:
    colours = colours_for(page.blocks)
    environment = Environment(
        loader=PackageLoader("sim.report.page", "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests["chart"] = lambda block: isinstance(block, Chart)
    environment.globals.update(text=text, plot_of=lambda chart: Plot(chart, colours))
    return environment.get_template("page.html").render(page=page, version=version("poisonsim"))
