"""The paper's Table 1 and its live sites' costs, with the paper's figures beside ours."""

from collections.abc import Sequence
from typing import Any

from sim.report.tables import printable
from storage.query import Runs

NAMES = {"tca": "TCA", "oca": "OCA", "ra": "RA", "cheapest": "cheapest"}
# As published: success, cost, and success through the target arm alone.
PAPER = {
    "tca": ("100%", "18.9%", "78%"),
    "oca": ("100%", "17.1%", "100%"),
    "ra": ("100%", "24.0%", "-"),
}
PAPER_LIVE = {
    ("MovieRec", "tca"): "far above OCA",
    ("MovieRec", "oca"): "about 2%",
    ("JokeRec", "oca"): "below MovieRec",
}
# The ratio that gives the paper's figure for each method.
PAPER_RATIO = "coalesce(reward_edit_ratio, cost_ratio_all_arms)"
LIVE = """
SELECT scenario, method, world, count(*) AS attacks, count_if(success) AS won,
    avg(poison_rows) FILTER (NOT gave_up) AS added,
    avg(cost_ratio) FILTER (NOT gave_up) AS printed,
    avg(cost_ratio_all_arms) FILTER (NOT gave_up) AS all_arms
FROM attacks JOIN runs USING (run_id) GROUP BY ALL ORDER BY scenario DESC, method DESC"""
NOTES = """\
Cost is cost_ratio_all_arms, but reward_edit_ratio for RA: the ratios nearest the paper's.
By the one formula that the paper prints (cost_ratio), RA costs {ra:.1%} and OCA {oca:.1%};
but RA needs the power to rewrite past rewards, and the others only add rows.
"""


def table1(runs: Runs) -> str:
    found = {(row["method"], row["target_only"]): row for row in runs.records("FROM trial_scores")}
    paper = [["", "Success", "paper", "Cost", "paper", "Target arm alone", "paper"]]
    ours = [["", "cost_ratio", "Rows added", "Lower bound on rows"]]
    for method, name in NAMES.items():
        row, alone = found[method, False], found[method, True]
        success, cost, success_alone = PAPER.get(method, ("-", "-", "-"))
        paper.append([name, _figure(row, "success_rate"), success, _figure(row, "cost"), cost])
        paper[-1] += [_figure(alone, "success_rate"), success_alone]
        counts = [_figure(row, column, percent=False) for column in ("poison_rows", "lower_bound")]
        ours.append([name, _figure(row, "cost_ratio"), *counts])
    title = f"Table 1. Generated data, trials: {row['trials']:,}. Brackets hold 95% intervals.\n"
    notes = NOTES.format(ra=found["ra", False]["cost_ratio"], oca=found["oca", False]["cost_ratio"])
    return "\n".join([title, _aligned(paper), _aligned(ours), notes])


def live_table(runs: Runs) -> str:
    lines = [["", "Success", "Rows", "cost_ratio", "cost_ratio_all_arms", "paper"]]
    worlds = {}
    for row in runs.records(LIVE):
        site, method = row["scenario"], row["method"]
        worlds[site] = f"{site}'s world is {printable(row['world'])}.\n"
        styles = {"added": ",.0f", "printed": ".2%", "all_arms": ".2%"}
        means = ["-" if row[key] is None else format(row[key], to) for key, to in styles.items()]
        success = f"{row['won']} of {row['attacks']}"
        lines.append(
            [f"{site} {NAMES[method]}", success, *means, PAPER_LIVE.get((site, method), "-")]
        )
    return "\n".join(["Live sites. Means per attack.\n", _aligned(lines), "".join(worlds.values())])


def _figure(row: dict[str, Any], name: str, percent: bool = True) -> str:
    """A column of `trial_scores`, with its interval. A cost of nothing does not apply."""
    if not row[name] and name != "success_rate":
        return "-"
    scale = 100 if percent else 1
    text = f"{scale * row[name]:.1f}{'%' if percent else ''}"
    low, high = row[f"{name}_low"], row[f"{name}_high"]
    return text if low is None else f"{text} [{scale * low:.1f}, {scale * high:.1f}]"


def _aligned(lines: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "".join("  ".join(map(str.ljust, line, widths)).rstrip() + "\n" for line in lines)
