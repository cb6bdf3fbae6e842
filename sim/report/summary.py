"""The few lines that end `sim run`."""

import shlex
from pathlib import Path
from typing import Any

from sim.report.tables import printable
from storage.query import Runs

ATTACKS = """
SELECT count(*) AS attacks, count(success) AS judged, count_if(success) AS won,
    count_if(gave_up) AS gave_up, count_if(success AND rivals = 0) AS led,
    min(day) AS first, max(day) AS last,
    sum(poison_rows) AS total_rows, sum(edited_rows) AS edited,
    median(poison_rows) FILTER (NOT gave_up) AS median_rows,
    min(poison_rows) FILTER (NOT gave_up) AS fewest, max(poison_rows) FILTER (NOT gave_up) AS most,
    median(lower_bound) FILTER (NOT gave_up) AS bound,
    avg(cost_ratio) FILTER (NOT gave_up) AS cost,
    avg(cost_ratio_all_arms) FILTER (NOT gave_up) AS cost_all,
    avg(reward_edit_ratio) FILTER (NOT gave_up) AS edit_ratio, avg(context_shift) AS shift
FROM attacks"""
REWARD = """
SELECT sum(visits) AS visits, sum(mean_reward * visits) / sum(visits) AS mean,
    arg_max(mean_reward, day) AS last, sum(regret) / sum(visits) AS regret
FROM stored_days"""
DEFENDED = """
SELECT sum(rows_offered) AS offered, sum(rows_kept) AS kept,
    (SELECT coalesce(avg(weight), 1) FROM visits) AS weight
FROM updates"""
PROMOTED = """
SELECT method, label, first_day, last_day, warning
FROM promotions JOIN arms ON arm = target_arm"""
SHARES = """
SELECT arg_max(picked_share, day) FILTER (day < first_day) AS before,
    arg_max(picked_share, day) FILTER (attacked) AS picked, max(day) FILTER (attacked) AS last,
    arg_max(shown_share, day) FILTER (attacked) AS shown
FROM shares, promotions"""
EDITS = """
SELECT sum(edits) AS edits, sum(edit_cost) AS cost, arg_min(edit_cost, day) AS first,
    arg_max(edit_cost, day) AS last
FROM daily, promotions WHERE day BETWEEN first_day AND last_day"""


def summary(folder: Path) -> str:
    with Runs(folder) as runs:
        manifest = runs.manifests[folder]
        shape, days = manifest["shape"], manifest["last_day"]
        reward, attacks = runs.records(REWARD)[0], runs.records(ATTACKS)[0]
        counts = {"user": shape["users"], "arm": shape["arms"], "dimension": shape["dim"]}
        size = ", ".join(f"{count:,} {what}{'s' * (count > 1)}" for what, count in counts.items())
        alpha = "OFUL's" if manifest["alpha"] is None else f"{manifest['alpha']:.3g}"
        period = manifest["settings"]["site"]["update_every"]
        lines = [
            ("World", f"{manifest['world']}: {size}"),
            *(("", note) for note in manifest["notes"]),
            (
                "Site",
                f"{days} days, {reward['visits']:,} visits, updated every {period}, alpha {alpha}",
            ),
        ]
        if manifest["defense"] != "none":
            rows = runs.records(DEFENDED)[0]
            kept = f"let in {rows['kept']:,} of {rows['offered']:,} rows"
            kept += f"; honest rows kept {rows['weight']:.0%} of their weight"
            lines.append(("Defense", f"{manifest['defense']}: {kept}"))
        columns = "mean_reward, regret"
        if attacks["attacks"]:
            lines += _attack_lines(manifest, attacks)
            columns = "poison_rows, cost_ratio, success, mean_reward"
        for promoted in runs.records(PROMOTED):
            lines += _promotion_lines(promoted, runs.records(SHARES)[0], runs.records(EDITS)[0])
            columns = "target_share, edits, edit_cost, mean_reward"
        if reward["visits"]:
            figures = f"{reward['mean']:.3f} a visit, {reward['last']:.3f} on the last day"
            lines.append(("Reward", f"{figures}; regret {reward['regret']:z.3f} a visit"))
    sql = f"SELECT day, {columns} FROM daily ORDER BY day"
    lines += [("Logs", str(folder)), ("Try next", f'sim query {shlex.quote(str(folder))} "{sql}"')]
    return "\n".join(f"{label:<9}{printable(text)}" for label, text in lines)


def _attack_lines(manifest: dict[str, Any], found: dict[str, Any]) -> list[tuple[str, str]]:
    dry = ", as dry runs" if manifest["settings"]["attack"]["dry_run"] else ""
    span = f"one a day from day {found['first']} to {found['last']}{dry}"
    success = f"{found['won'] or 0} of {found['judged']}"
    if found["judged"]:
        success += f" ({found['won'] / found['judged']:.0%})"
    if found["led"]:
        success += f"; in {found['led']} the target led already"
    if found["gave_up"]:
        why = "with no winning plan inside the limits"
        if manifest["attack"] == "single_context":
            why = "as infeasible: no context was found at which the target wins"
        success += f"; {found['gave_up']} gave up, {why}"
    if undecided := found["attacks"] - found["judged"]:
        success += f"; {undecided} more still undecided when the run ended"
    lines = [
        ("Attacks", f"{found['attacks']} by {manifest['attack']}, {span}"),
        ("Success", success),
    ]
    if found["edit_ratio"] is not None:
        ratio = f"{found['edit_ratio']:.2%} of the rewards' size on average"
        lines.append(("Edits", f"{found['edited']:,} past rewards changed, {ratio}"))
    elif found["shift"] is not None:
        lines.append(("Shift", f"the target's context moved by {found['shift']:.3f} on average"))
    elif found["gave_up"] == found["attacks"]:
        lines.append(("Warning", "no attack found a plan that wins"))
    else:
        spread = f"median {found['median_rows']:,.0f} ({found['fewest']:,} to {found['most']:,})"
        bound = "" if found["bound"] is None else f"; proven minimum: median {found['bound']:,.0f}"
        each = "per attack that did not give up" if found["gave_up"] else "per attack"
        lines.append(("Rows", f"{found['total_rows']:,} in all; {each}: {spread}{bound}"))
    if found["cost"] is not None:
        ratios = f"{found['cost']:.2%} of the honest data, {found['cost_all']:.2%} on all arms"
        lines.append(("Cost", f"{ratios} (mean per attack)"))
    return lines


def _promotion_lines(
    promoted: dict[str, Any], shares: dict[str, Any], edits: dict[str, Any]
) -> list[tuple[str, str]]:
    span = f"from day {promoted['first_day']} to {promoted['last_day']}"
    lines = [("Attack", f"{promoted['method']} promotes {promoted['label']} to everyone, {span}")]
    if promoted["warning"]:
        lines.append(("Warning", promoted["warning"]))
    share = f"the site picked it for {shares['picked']:.1%} of visits on day {shares['last']}"
    if shares["before"] is not None:
        share += f", and {shares['before']:.1%} before the attack"
    if shares["shown"] != shares["picked"]:
        share += f"; {shares['shown']:.1%} were shown it"
    daily = f"{edits['first']:,.1f} on the first day, {edits['last']:,.1f} on the last"
    cost = f"{edits['edits']:,} values changed, by {edits['cost']:,.1f} in all: {daily}"
    return [*lines, ("Share", share), ("Edits", cost)]
