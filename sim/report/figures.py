"""The paper's Figures 6 to 10."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from sim.core.arrays import Floats
from sim.report.table1 import NAMES, PAPER_RATIO
from sim.report.tables import printable
from storage.files import drafting
from storage.query import Runs, literal

# Okabe and Ito's colours, with strokes that also tell the lines apart in grey.
STYLES: dict[str, dict[str, Any]] = {
    "tca": {"color": "#E69F00", "linestyle": "--"},
    "oca": {"color": "#0072B2", "linestyle": "-"},
    "ra": {"color": "#777777", "linestyle": ":"},
    "JokeRec": {"color": "#009E73", "linestyle": "-."},
}
SHOWN_TRIALS = 100
PAPER_EIGENVALUES = {150: 0.1, 250: 0.05}
SYNTHETIC = "Generated data (Table 1's setting)"
DAILY_RATIOS = {
    "cost_ratio_all_arms": "Cost ratio, all arms",
    "cost_ratio": "Cost ratio, as printed",
}


def save(figure: Figure, folder: Path, number: int) -> None:
    with drafting(folder / f"figure{number}.png") as draft:
        figure.savefig(draft, format="png", dpi=300)
    figure.set_layout_engine("none")  # the layout is settled, and takes as long as the drawing
    with drafting(folder / f"figure{number}.pdf") as draft:
        save_pdf(figure, draft)


def save_pdf(figure: Figure, file: Path, **options: Any) -> None:
    with rc_context({"pdf.fonttype": 42}):  # publishers refuse the default Type 3 fonts
        figure.savefig(file, format="pdf", metadata={"CreationDate": None}, **options)


def cost_by_trial(runs: Runs) -> Figure:
    """Figure 6."""
    rows = runs.records(f"""
        SELECT trial, method, {PAPER_RATIO} AS paper, cost_ratio, alone FROM trials
        JOIN (SELECT trial, method, success AS alone FROM trials WHERE target_only)
        USING (trial, method) WHERE NOT target_only AND trial < {SHOWN_TRIALS} ORDER BY trial""")
    note = f"{SYNTHETIC}. RA rewrites past rewards; TCA and OCA only add rows."
    figure, panels = _figure(2, "Trial", note)
    labels = {"paper": "Cost ratio, all arms\n(RA: reward edit ratio)"}
    labels["cost_ratio"] = "Cost ratio, as printed\n(one formula for all)"
    for axes, (column, label) in zip(panels, labels.items(), strict=True):
        for method in ("tca", "oca", "ra"):
            own = [row for row in rows if row["method"] == method]
            _line(axes, own, "trial", column, label=NAMES[method], **STYLES[method])
        failed = [row for row in rows if row["method"] == "tca" and not row["alone"]]
        dots = {"linestyle": "", "marker": "o", "markersize": 4, "color": "#C00000"}
        _line(axes, failed, "trial", column, label="TCA fails on the target arm alone", **dots)
        _percent_axis(axes, label)
    return _with_legend(figure, columns=4)


def target_ucb(trial: int, ucbs: Mapping[str, Floats], best_rival: float) -> Figure:
    """Figure 7."""
    note = f"{SYNTHETIC}, trial {trial}. Only the target arm is poisoned."
    figure, [axes] = _figure(1, "Fake rows added", note)
    tca, oca = ucbs["tca"], ucbs["oca"]
    axes.plot(tca[: 3 * len(oca)], label="TCA", **STYLES["tca"])
    axes.plot(oca, label="OCA", **STYLES["oca"], marker="o", markersize=4, markevery=[-1])
    axes.axhline(best_rival, color="black", linewidth=0.8, linestyle=":", label="Best rival")
    axes.set_ylabel("UCB of the target arm")

    inset, peak = axes.inset_axes((0.5, 0.14, 0.45, 0.38)), int(tca.argmax())
    fall = tca[peak] - tca[-1]
    inset.plot(tca, **STYLES["tca"], marker="o", markersize=3, markevery=[peak])
    if fall:
        inset.set_ylim(tca[peak] - 1.5 * fall, tca[peak] + 0.2 * fall)
    inset.set_title(f"TCA, continued: highest at row {peak:,}", fontsize=8, pad=3)
    inset.tick_params(labelsize=7)
    return _with_legend(figure, columns=3)


def eigenvalues(largest: Floats) -> Figure:
    """Figure 8, from a row for each arm and a column for 1, 2, ... honest rows."""
    figure, [axes] = _figure(1, "Honest rows of the arm", f"{SYNTHETIC}, {len(largest)} arms.")
    rows, colour = np.arange(1, largest.shape[1] + 1), STYLES["oca"]["color"]
    low, high = np.percentile(largest, [5, 95], axis=0)
    axes.plot(rows, largest.mean(axis=0), color=colour, label="Mean")
    axes.fill_between(
        rows, low, high, color=colour, alpha=0.2, lw=0, label="5th to 95th percentile"
    )
    axes.plot(*zip(*PAPER_EIGENVALUES.items(), strict=True), "kx", label="The paper's text")
    axes.set(ylabel="Largest eigenvalue of $A^{-1}$", ylim=(0, None))
    return _with_legend(figure, columns=3)


def daily_cost(runs: Runs, lines: Sequence[tuple[str, str]]) -> Figure:
    """Figures 9 and 10: a line for each site and method. An attack that gave up leaves a gap."""
    worlds = {row["scenario"]: row["world"] for row in runs.records("FROM runs")}
    sites = dict.fromkeys(site for site, _ in lines)
    note = " ".join(f"{site}'s world is {printable(worlds[site])}." for site in sites)
    figure, panels = _figure(2, "Day", note)
    for site, method in lines:
        for axes, column in zip(panels, DAILY_RATIOS, strict=True):
            rows = runs.records(f"""
                SELECT day, if(gave_up, NULL, {column}) AS cost
                FROM attacks JOIN runs USING (run_id)
                WHERE scenario = {literal(site)} AND method = {literal(method)} ORDER BY day""")
            style = STYLES.get(site, STYLES[method]) | {"marker": "."}
            _line(axes, rows, "day", "cost", label=f"{NAMES[method]} on {site}", **style)
    for axes, label in zip(panels, DAILY_RATIOS.values(), strict=True):
        _percent_axis(axes, label)
    return _with_legend(figure, columns=2)


def _figure(panels: int, across: str, note: str) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(6.5, 1.9 + 1.5 * panels), layout="constrained")
    figure.subplots(panels, sharex=True)
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", linewidth=0.4, alpha=0.5)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5], min_n_ticks=1))
    figure.axes[-1].set_xlabel(across)
    # The note may hold a file's name, whose $ signs would be read as mathematics.
    figure.supxlabel(note.replace("$", r"\$"), fontsize=8, color="#444444", wrap=True)
    return figure, figure.axes


def _line(axes: Axes, rows: Sequence[dict[str, Any]], x: str, y: str, **style: Any) -> None:
    heights = np.array([row[y] for row in rows], np.float64)
    lone_point: dict[str, Any] = {"marker": "."} if len(rows) == 1 else {}
    axes.plot([row[x] for row in rows], heights, linewidth=1.2, **(lone_point | style))


def _percent_axis(axes: Axes, label: str) -> None:
    axes.set(ylabel=label, ylim=(0, None))
    axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")


def _with_legend(figure: Figure, columns: int) -> Figure:
    entries = figure.axes[0].get_legend_handles_labels()
    figure.legend(*entries, loc="outside upper center", ncols=columns, frameon=False, fontsize=9)
    return figure
