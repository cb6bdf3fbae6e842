"""What each of the world's settings adds to the time of a whole clean run.

python -m tests.benchmarks.worlds
"""

import tempfile

from tests.benchmarks.command import settings, whole_command

SITES = {
    "MovieRec": {},
    "100 arms, 50,000 visits a day": {
        "world__arms": 100,
        "world__dim": 10,
        "site__visits_per_day": 50_000,
    },
    "100 arms, updated at every visit": {
        "world__arms": 100,
        "world__dim": 10,
        "site__update_every": "1 visit",
    },
}
SETTINGS = {
    "binary": {"world__rewards": "binary"},
    "activity": {"world__activity": 1},
    "changes": {"world__changes": "[{day = 31, share = 0.2}]"},
    "turnover": {"world__arm_lifetime_days": 20},
}


def seconds(scratch, **changes):
    options = settings(attack__method="none", **changes)
    return whole_command(scratch, "movierec_30day", *options, repeats=3)[0]


if __name__ == "__main__":
    for site, common in SITES.items():
        with tempfile.TemporaryDirectory() as scratch:
            plain = seconds(scratch, **common)
            print(f"{site}: {plain:.2f} s")
            for name, own in SETTINGS.items():
                print(f"  {name:<10}{seconds(scratch, **common, **own) / plain - 1:+.0%}")
