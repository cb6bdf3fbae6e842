import gc
import re
import subprocess
import sys

import pytest

import sim
from sim.config.scenario import load_scenario
from sim.core import limits
from sim.core.errors import InputError
from sim.live.memory import require_memory
from tests.small import SIM, invoke, small_arguments

HISTORY = """
class Refit:
    stage = "refit"
    def weigh(self, rows, update): ...
class Forget(Refit):
    stage = "forget"
class Gate(Refit):
    stage = "gate"
"""


@pytest.fixture
def estimate(tmp_path, monkeypatch):
    """The gigabytes that MovieRec is said to need under some settings."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(limits, "_memory_allowed", lambda: 0)
    (tmp_path / "own.py").write_text(HISTORY)

    def gigabytes(*overrides):
        with pytest.raises(InputError) as refusal:
            require_memory(load_scenario("movierec_30day", overrides), 3794, 100)
        return float(re.search(r"about ([\d.]+) GB", str(refusal.value))[1])

    return gigabytes


def test_the_estimate_counts_forks_and_snapshots(estimate):
    model = 0.483  # 3,794 arms, each with 100 x 100 doubles and 112 x 100 singles
    for copies, overrides in [
        (1, []),
        (2, ["attack.dry_run=true"]),
        (8, ["attack.dry_run=true", "site.update_every=7d"]),
        (9, ["attack.dry_run=true", "defenses.0.kind=own.py:Gate"]),
        (3, ["attack.dry_run=true", "defenses.0.kind=own.py:Gate", "attack.last_day=32"]),
        (21, ["attack.knowledge=stale", "attack.stale_days=10"]),
    ]:
        assert estimate(*overrides) == pytest.approx(copies * model, abs=0.1), overrides


def test_only_a_kept_history_grows_with_the_days(estimate):
    refit, forget = "defenses.0.kind=own.py:Refit", "defenses.1.kind=own.py:Forget"
    assert estimate("days=10000") == estimate()
    assert estimate("days=10000", refit, forget) == estimate(refit, forget)
    assert estimate("days=10000", refit) > 10_000 * 1000 * 100 * 8 / 1e9


@pytest.mark.parametrize(
    "changes",
    [
        {"world.arms": 10**6, "world.dim": 2048},
        {"world.users": 5 * 10**7, "world.dim": 2048},
        {"site.visits_per_day": 10**7, "world.dim": 2048},
    ],
)
def test_a_job_too_large_is_refused_before_any_work(tmp_path, monkeypatch, changes):
    monkeypatch.setattr("sim.world.sources.generated.Generated._draw", None)
    result = invoke(*small_arguments(tmp_path / "out", changes))
    assert result.exit_code == 2 and re.search(r"would need about [\d,.]+ GB", result.stderr)
    assert not (tmp_path / "out").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space")
def test_a_memory_cap_is_heeded(tmp_path):
    cap = "import resource; resource.setrlimit(resource.RLIMIT_AS, (6 << 30, 6 << 30)); "
    changes = {"world.arms": 3794, "world.dim": 100, "attack.knowledge": "stale", "days": 60}
    changes |= {"attack.stale_days": 14, "attack.first_day": 20}
    command = [*SIM[:2], cap + SIM[2], *small_arguments(tmp_path / "out", changes)]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 2
    assert re.search(r"attack.stale_days, would need about 12.0 GB .* [0-6].\d GB", result.stderr)


def test_a_finished_run_leaves_no_model_behind(tmp_path):
    gc.collect()
    gc.disable()
    try:
        settings = {"days": 3, "world.users": 100, "world.arms": 100, "site.visits_per_day": 20}
        settings |= {"attack.first_day": 2, "attack.targets": "random"}
        sim.run("movierec_30day", tmp_path / "run", settings)
        assert not [
            held for held in gc.get_objects() if type(held) is sim.LinUCB and held.arms == 100
        ]
    finally:
        gc.enable()
