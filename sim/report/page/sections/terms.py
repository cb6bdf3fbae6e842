"""The words that a reader who is new to the field needs, each explained once."""

from sim.report.page.report import Report

PAPER = "Jiang and He (2024)"
BASICS = {
    "Arm": "An item that the site can recommend, such as a film. For each visit the site shows one "
    "arm, and learns from the result. An attacker promotes a target arm over its rivals.",
    "Policy": "The site's rule for choosing an arm. The default, LinUCB, takes the arm with the "
    "highest predicted reward plus a bonus for how little is known of it.",
    "Row": "One line of the site's log: a visitor's features (the context), the arm shown and the "
    "reward. Fake rows are those that an attacker adds.",
}
REWARD = "How much the visitor liked the arm shown."
CLICK_RATE = "The share of visits on which the visitor clicked the arm shown."
OUTCOMES = {
    "Won": "An attack's target is one arm for one visitor. It won if the site then ranked that arm "
    "first for them, above its rivals. A win is free if it would have come with no attack.",
    "Median rows": "The fake rows that the middle attack needed. A lost attack counts as the most "
    "that it was allowed, so \N{GREATER-THAN OR EQUAL TO} means at least. Free wins are left out.",
}
INTERVAL = (
    "The range beside or under a figure is its 95% interval: how far chance alone could move it. "
    "A seed is one repeat of a run with other random draws. Too few repeats give no interval."
)
ATTACKS = {
    "tca": f"The target context attack of {PAPER}: fake rows that copy the visitor's features.",
    "oca": f"The optimised context attack of {PAPER}: fake rows with the features that move each "
    "arm's score furthest.",
    "cheapest": "An attack that searches for the fewest fake rows that win.",
    "adaptive": "An attack that knows the defenses, and tries its rows on a copy of the site.",
    "shill": "A blind attack: real-looking visitors who give the top or the bottom reward.",
    "audience": "An attack that chooses fake rows and their days for the most shows moved.",
    "file": "An attack whose fake rows were read from a file.",
    "ra": "The reward attack of Ma et al. (2018): it adds no rows, and rewrites past rewards.",
    "single_context": "An attack of Garcelon et al. (2020) that alters the visitor's own features, "
    "and leaves the model alone.",
    "cace": "An attack of Garcelon et al. (2020) that lowers the reward whenever the site shows a "
    "rival of the target arm.",
    "dilation": "An attack of Garcelon et al. (2020) that stretches the visitor's features "
    "whenever the site shows a rival, so that the rival seems poor.",
    "action": "An attack after Liu and Lai (2021) that shows the visitor another arm than the one "
    "that the site picked, which then gets the blame.",
}
PLUG_IN = "An attack from a user's own code."


def add_terms(report: Report) -> None:
    terms = dict(BASICS)
    terms |= {"Click rate": CLICK_RATE} if report.clicks and report.scores else {"Reward": REWARD}
    methods = report.runs.records("""
        SELECT attack AS method FROM runs SEMI JOIN variants USING (run_id) WHERE attack <> 'none'
        UNION SELECT method FROM trials ORDER BY ALL""")
    if any(score["kind"] == "targets" for score in report.scores) or not report.scores:
        terms["Won"] = OUTCOMES["Won"]
    if any(score["median_rows"] is not None for score in report.scores):
        terms["Median rows"] = OUTCOMES["Median rows"]
    if any(score["days_held"] is not None for score in report.scores):
        terms["Days ahead"] = "For how many days after a win the target still led, while followed."
    if report.scores:
        terms["Intervals and seeds"] = INTERVAL
    for method in (row["method"] for row in methods):
        terms[method] = ATTACKS.get(method) or shipped_headline(method, "attack") or PLUG_IN
    report.page.terms = terms | report.page.terms


def shipped_headline(name: str, what: str) -> str | None:
    """What `sim list` says of a shipped attack or defense. A user's own code is never loaded."""
    from sim import attacks, defenses
    from sim.config.plugins import find_class
    from sim.report.catalogue import headline

    shipped = {"attack": attacks.ATTACKS, "defense": defenses.DEFENSES}[what]
    return headline(find_class(name, shipped, what)) if name in shipped else None
