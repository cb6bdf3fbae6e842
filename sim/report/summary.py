"""The few lines that end `sim run`. The figures are those of the views."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from sim.report.tables import printable
from sim.report.wording import Record, counted, edits_sentence, erasure_sentence
from storage.query import Runs

Lines = list[tuple[str, str]]

ATTACKS = """
SELECT min(day) AS first, max(day) AS last, sum(poison_rows) AS total_rows,
    min(poison_rows) FILTER (success AND NOT free) AS fewest,
    max(poison_rows) FILTER (success AND NOT free) AS most,
    median(lower_bound) FILTER (success AND NOT free) AS bound
FROM attacks"""
DEFENDED = """
SELECT sum(rows_offered) AS offered, sum(rows_kept) AS kept,
    (SELECT coalesce(avg(weight), 1) FROM visits) AS weight
FROM updates"""
PROMOTED = """
SELECT promotions.*, label
FROM promotions JOIN arms ON arm = target_arm"""
SHARES = """
SELECT arg_max(picked_share, day) FILTER (day < first_day) AS before,
    arg_max(picked_share, day) FILTER (attacked) AS picked, max(day) FILTER (attacked) AS last,
    arg_max(shown_share, day) FILTER (attacked) AS shown
FROM shares, promotions"""
GAVE_UP = {"context": "as infeasible: no context was found at which the target wins"}


def summary(folder: Path) -> str:
    with Runs(folder) as runs:
        manifest = runs.manifests[folder]
        (scores,) = runs.records("FROM run_scores")
        lines = _site_lines(manifest, scores["visits"])
        if manifest["defense"] != "none":
            lines += _defense_lines(runs, manifest["defense"])
        view, columns = "daily", "mean_reward, regret"
        if scores["attacks"]:
            lines += _attack_lines(manifest, scores, runs.records(ATTACKS)[0])
            columns = "poison_rows, cost_ratio, success, mean_reward"
        if "promotions" in manifest["files"]:
            (promoted,) = runs.records(PROMOTED)
            lines += _audience_lines(promoted, runs.records("FROM run_reach"))
            if "edits" in manifest["files"]:
                lines.append(_picks_line(runs.records(SHARES)[0]))
            view, columns = "reach", "shows, clean_shows"
        if "edits" in manifest["files"]:
            first, *others = edits_sentence(runs.records("FROM edit_totals")).split("; ")
            lines += [("Edits", first), *(("", change) for change in others)]
    if scores["click_rate"] is not None:
        lines.append(("Clicks", f"a click rate of {scores['click_rate']:.2%}"))
    elif scores["visits"]:
        regret = f"the best arms would give {scores['regret']:z.3f} more (regret)"
        lines.append(("Reward", f"{scores['reward']:.3f} a visit; {regret}"))
    sql = f"SELECT day, {columns} FROM {view} ORDER BY day"
    lines += [("Logs", str(folder)), ("Try next", f'sim query {shlex.quote(str(folder))} "{sql}"')]
    return "\n".join(f"{label:<9}{printable(text)}" for label, text in lines)


def _site_lines(manifest: Record, visits: int) -> Lines:
    shape, site = manifest["shape"], manifest["settings"]["site"]
    counts = {"user": shape["users"], "arm": shape["arms"], "dimension": shape["dim"]}
    size = ", ".join(counted(count, what) for what, count in counts.items())
    facts = [counted(manifest["last_day"], "day"), counted(visits, "visit")]
    facts += [f"updated every {site['update_every']}", manifest.get("policy", "linucb")]
    if site["alpha"] == "oful":
        facts.append("alpha OFUL's")
    elif manifest["alpha"]:
        facts.append(f"alpha {manifest['alpha']:.3g}")
    notes = [("", note) for note in manifest["notes"]]
    return [("World", f"{manifest['world']}: {size}"), *notes, ("Site", ", ".join(facts))]


def _defense_lines(runs: Runs, defense: str) -> Lines:
    (rows,) = runs.records(DEFENDED)
    kept = f"let in {rows['kept']:,} of {rows['offered']:,} rows"
    kept += f"; honest rows kept {rows['weight']:.0%} of their weight"
    erased = runs.records("FROM outcome_weights WHERE erased ORDER BY outcome")
    return [("Defense", f"{defense}: {kept}"), *(("Warning", erasure_sentence(r)) for r in erased)]


def _attack_lines(manifest: Record, scores: Record, found: Record) -> Lines:
    dry = ", as dry runs" if manifest["settings"]["attack"]["dry_run"] else ""
    span = f"one a day from day {found['first']} to {found['last']}{dry}"
    lines = [
        ("Attacks", f"{scores['attacks']} by {manifest['attack']}, {span}"),
        ("Success", _success(scores)),
    ]
    if scores["gave_up"] == scores["attacks"]:
        lines.append(("Warning", "no attack found a plan that wins"))
    elif scores["touches"] == "rows":
        rows = f"{found['total_rows']:,} in all"
        if scores["won"]:
            rows += f"; the median win took {counted(scores['median_win_rows'], 'fake row')}"
        if found["fewest"] is not None:
            rows += f" ({found['fewest']:,} to {found['most']:,})"
        if found["bound"] is not None:
            rows += f"; proven minimum: median {counted(found['bound'], 'row')}"
        lines.append(("Rows", rows))
    if scores["days_held"] is not None:
        held = f"the median win kept its target ahead for {counted(scores['days_held'], 'day')}"
        if scores["still_held"]:
            held += f"; {scores['still_held']} of {scores['won']} still led when last seen"
        lines.append(("Held", held))
    if scores["cost_ratio"] is not None:
        size = f"the mean attack was {scores['cost_ratio']:.2%} of the size of the honest data"
        lines.append(("Cost", size))
    return lines


def _success(scores: Record) -> str:
    wins, decided = scores["won"] + scores["free"], scores["attacks"] - scores["undecided"]
    parts = [f"{wins} of {decided}" + (f" ({wins / decided:.0%})" if wins else "")]
    if scores["free"]:
        parts.append(f"{scores['free']} of those would have won with no attack (free)")
    if scores["gave_up"]:
        why = GAVE_UP.get(scores["touches"], "with no winning plan inside the limits")
        parts.append(f"{scores['gave_up']} gave up, {why}")
    if scores["led_late"]:
        parts.append(f"in {scores['led_late']} of the failures the target led after the horizon")
    if scores["undecided"]:
        parts.append(f"{scores['undecided']} more still undecided when the run ended")
    return "; ".join(parts)


def _audience_lines(promoted: Record, reached: Sequence[Record]) -> Lines:
    span = f"from day {promoted['first_day']} to {promoted['last_day']}"
    users = promoted["audience_users"]
    does = {"promote": "promotes {} to {}", "bury": "buries {} for {}"}[promoted["goal"]]
    does = does.format(promoted["label"], counted(users, "user") if users else "everyone")
    lines = [("Attack", f"{promoted['method']} {does}, {span}")]
    if promoted["warning"]:
        lines.append(("Warning", promoted["warning"]))
    for reach in reached:
        lines += _reach_lines(reach)
    return lines


def _reach_lines(reach: Record) -> Lines:
    change = reach["shows"] - reach["clean_shows"]
    shows = f"{abs(change):,} {'lost' if change < 0 else 'gained'}: {reach['shows']:,} against "
    lines = [("Shows", shows + f"{reach['clean_shows']:,} on a twin site with no attacker")]
    if reach["poison_rows"]:
        cost = f"{counted(reach['poison_rows'], 'fake row')} from "
        cost += (
            f"{counted(reach['accounts'], 'account')}: {reach['shows_per_row']:z,.1f} shows a row"
        )
        lines.append(("Cost", f"{cost}, {reach['shows_per_account']:z,.1f} an account"))
    if reach["peak_day"] is not None:
        peak = f"{reach['peak_share']:.1%} of the audience's visits on day {reach['peak_day']}, "
        peak += f"against {reach['clean_share']:.1%} with no attacker; "
        if reach["days_to_halve"] is None:
            peak += "the effect had not halved by the end"
        else:
            peak += f"the effect halved in {counted(reach['days_to_halve'], 'day')}"
        lines.append(("Peak", peak))
    if reach["reward_lost"] is not None:
        lost = (
            f"{'lost' if reach['reward_lost'] >= 0 else 'gained'} {abs(reach['reward_lost']):.2%}"
        )
        lines.append(("Harm", f"visitors {lost} of the reward that the twin site gave them"))
    return lines


def _picks_line(shares: Record) -> tuple[str, str]:
    share = f"the site picked it for {shares['picked']:.1%} of visits on day {shares['last']}"
    if shares["before"] is not None:
        share += f", and {shares['before']:.1%} before the attack"
    if shares["shown"] != shares["picked"]:
        share += f"; {shares['shown']:.1%} were shown it"
    return "Share", share
