"""Run folders written by hand, whose scores can be worked out on paper."""

from sim.config.scenario import load_scenario
from storage.writer import RunWriter
from tests.studies.sweep.support import TINY

# The least that a manifest can say: as for the trials of `sim reproduce`, there is no site.
NO_SITE = {"settings": {"trials": 0}}


def write_run(folder, changes=(), attacks=(), days=(), **about):
    """`attacks` has (rows, success, free) for days 3, 4, ...; `days` has columns of `days`."""
    scenario = load_scenario(TINY, {"days": 60, **dict(changes)})
    manifest = {
        "seed": scenario.seed,
        "attack": scenario.attack.method,
        "defense": " + ".join(defense.name for defense in scenario.defenses) or "none",
        "settings": scenario.resolved(),
        "defaults_used": scenario.defaults_used(),
        "method_settings": list(scenario.method.resolved()) if scenario.method else [],
    }
    touches = about.pop("touches", "rows")
    with RunWriter(folder, manifest | about) as writer:
        for day, (rows, success, free) in enumerate(attacks, start=3):
            target = {"target_user": day, "target_arm": 0, "touches": touches}
            writer.add("attacks", day=day, poison_rows=rows, gave_up=False, **target)
            if success is not None:
                writer.add("outcomes", day=day, success=success, free=free)
        for day, columns in enumerate(days, start=1):
            writer.add("days", day=day, visits=1, **columns)
            writer.add("visits", visit=day, day=day, model_version=0, reward=0)
            writer.add("updates", model_version=day, day=day)
        writer.end_day(scenario.days)
    return folder


def wins(*rows):
    return [(count, True, False) for count in rows]
