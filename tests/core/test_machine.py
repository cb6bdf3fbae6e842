import pytest

from sim.core import machine

V2 = {"job/memory.max": "5000", "job/step/memory.max": "max", "job/step/cpu.max": "max 100000"}
V1 = {
    "memory/job/memory.limit_in_bytes": "5000",
    "memory/job/step/memory.limit_in_bytes": "9223372036854771712",
    "cpu/job/step/cpu.cfs_quota_us": "-1",
    "cpu/job/step/cpu.cfs_period_us": "100000",
    "cpu/cpu.cfs_quota_us": "250000",
    "cpu/cpu.cfs_period_us": "100000",
}


@pytest.mark.parametrize(
    ("own", "files", "cores"),
    [
        ("0::/job/step\n", V2, 64),
        ("0::/job/step\n", V2 | {"job/cpu.max": "50000 100000"}, 1),
        ("0::/\n", {"memory.max": "5000", "cpu.max": "400000 100000"}, 4),
        ("5:memory:/job/step\n4:cpu,cpuacct:/job/step\n1:name=systemd:/\n", V1, 3),
    ],
)
def test_the_tightest_control_group_counts(tmp_path, monkeypatch, own, files, cores):
    for name, text in (files | {"own": own}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(machine, "GROUPS", tmp_path)
    monkeypatch.setattr(machine, "OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr("os.cpu_count", lambda: 64)
    assert (machine.core_count.__wrapped__(), machine.memory_bytes()) == (cores, 5000)
