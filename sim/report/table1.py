"""The paper's Table 1 and its live sites' costs, with the paper's figures beside ours."""

import math
from collections.abc import Sequence
from typing import Any

from scipy.special import ndtri, stdtrit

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
UPPER_TAIL = 0.975
# The ratio that gives the paper's figure for each method.
PAPER_RATIO = "coalesce(reward_edit_ratio, cost_ratio_all_arms)"
MEASURES = {
    "cost": PAPER_RATIO,
    "printed": "cost_ratio",
    "added": "poison_rows",
    "bound": "lower_bound",
}
TRIALS = f"""
SELECT method, target_only, count(*) AS trials, count_if(success) AS won,
    {", ".join(f"[avg({m}), stddev({m}), count({m})] AS {name}" for name, m in MEASURES.items())}
FROM trials GROUP BY ALL"""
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
    found = {(row["method"], row["target_only"]): row for row in runs.records(TRIALS)}
    paper = [["", "Success", "paper", "Cost", "paper", "Target arm alone", "paper"]]
    ours = [["", "cost_ratio", "Rows added", "Lower bound on rows"]]
    for method, name in NAMES.items():
        row, alone = found[method, False], found[method, True]
        success, cost, success_alone = PAPER.get(method, ("-", "-", "-"))
        paper.append([name, _share(row), success, _mean(row["cost"]), cost])
        paper[-1] += [_share(alone), success_alone]
        counts = [_mean(row[column], percent=False) for column in ("added", "bound")]
        ours.append([name, _mean(row["printed"]), *counts])
    title = f"Table 1. Generated data, trials: {row['trials']:,}. Brackets hold 95% intervals.\n"
    notes = NOTES.format(ra=found["ra", False]["printed"][0], oca=found["oca", False]["printed"][0])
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


def wilson_interval(won: int, trials: int) -> tuple[float, float]:
    """The 95% interval of a success rate. Unlike the usual one, it has a width at 100%."""
    z = float(ndtri(UPPER_TAIL))
    centre, reach = won + z**2 / 2, z * math.sqrt(won * (trials - won) / trials + z**2 / 4)
    return max(0.0, (centre - reach) / (trials + z**2)), (centre + reach) / (trials + z**2)


def mean_interval(mean: float, deviation: float, count: float) -> tuple[float, float]:
    """Student's 95% interval of a mean."""
    reach = float(stdtrit(count - 1, UPPER_TAIL)) * deviation / math.sqrt(count)
    return mean - reach, mean + reach


def _share(row: dict[str, Any]) -> str:
    low, high = wilson_interval(row["won"], row["trials"])
    return f"{row['won'] / row['trials']:.1%} [{100 * low:.1f}, {100 * high:.1f}]"


def _mean(moments: Sequence[Any], percent: bool = True) -> str:
    mean, deviation, count = moments
    if not mean:
        return "-"
    scale = 100 if percent else 1
    text = f"{scale * mean:.1f}{'%' if percent else ''}"
    if deviation is None:
        return text
    low, high = mean_interval(mean, deviation, count)
    return f"{text} [{scale * low:.1f}, {scale * high:.1f}]"


def _aligned(lines: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "".join("  ".join(map(str.ljust, line, widths)).rstrip() + "\n" for line in lines)
