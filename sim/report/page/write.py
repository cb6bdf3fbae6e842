"""From a folder of runs to one HTML file."""

from importlib.metadata import version
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from sim.core.errors import InputError
from sim.report.page import about, attacks, defenses, edits, reward, sweep, trials
from sim.report.page.parts import Chart, Page, counted, text
from sim.report.page.plot import Plot
from storage.files import drafting
from storage.query import Runs

TOPICS = (
    about.add_cautions,
    trials.add_trials,
    defenses.add_defenses,
    attacks.add_costs,
    edits.add_edits,
    reward.add_reward,
    attacks.add_lasting,
    attacks.add_targets,
    sweep.add_effects,
    about.add_runs,
)
MARK = '<meta name="generator" content="poisonsim">'
MOST_NAMES = 4


def write_report(folder: str | Path, output: str | Path | None = None) -> Path:
    """Write the page for every run at or below the folder, by default to its report.html."""
    with Runs(folder) as runs:
        file = runs.root / "report.html" if output is None else Path(output)
        _check_output(file)
        page = Page(runs)
        for add in TOPICS:
            add(page)
    with drafting(file) as draft:
        draft.write_text(_render(page), encoding="utf-8", errors="replace")
    return file


def _check_output(file: Path) -> None:
    if file.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--output must end in .html, not {file.name!r}.")
    if not file.parent.is_dir():
        raise InputError(f"{file.parent} is not a folder.")
    if file.exists() and not (file.is_file() and MARK.encode() in file.read_bytes()):
        raise InputError(f"{file} already exists, and is not a report. Name a new file.")


def _render(page: Page) -> str:
    def listed(key: str) -> str:
        names = sorted({manifest[key] for manifest in page.runs.manifests.values()})
        more = len(names) - MOST_NAMES
        return ", ".join(names[:MOST_NAMES]) + (f" and {more:,} more" if more > 0 else "")

    known = sorted({run[page.series] for run in page.variants})
    environment = Environment(
        loader=PackageLoader("sim.report.page", "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests["chart"] = lambda block: isinstance(block, Chart)
    environment.globals.update(text=text, plot_of=lambda chart: Plot(chart, known))
    return environment.get_template("page.html").render(
        page=page,
        title=listed("scenario"),
        worlds=listed("world"),
        runs=counted(len(page.runs.manifests), "run"),
        version=version("poisonsim"),
    )
