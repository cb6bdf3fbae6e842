"""From a folder of runs to one HTML file."""

from pathlib import Path

from sim.report.page.render import check_page_file, write_page
from sim.report.page.report import Report
from sim.report.page.sections import (
    about,
    attacks,
    defenses,
    edits,
    reach,
    reward,
    sweep,
    terms,
    trials,
)
from storage.files import user_path
from storage.query import Runs

SECTIONS = (
    about.add_cautions,
    trials.add_trials,
    defenses.add_defenses,
    attacks.add_scores,
    attacks.add_days,
    reach.add_reach,
    edits.add_edits,
    reward.add_reward,
    attacks.add_lasting,
    attacks.add_targets,
    sweep.add_effects,
    about.add_runs,
    terms.add_terms,
)


def write_report(
    folder: str | Path, output: str | Path | None = None, figures: str | Path | None = None
) -> Path:
    """Write the page for every run at or below the folder, by default to its report.html.

    `figures` is a folder in which to save each chart as PDF, each table as LaTeX, and both as CSV.
    """
    with Runs(folder) as runs:
        file = runs.root / "report.html" if output is None else user_path(output)
        check_page_file(file)
        report = Report(runs, about.blank_page(runs))
        for add in SECTIONS:
            add(report)
    write_page(report.page, file, None if figures is None else user_path(figures))
    return file
