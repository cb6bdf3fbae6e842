"""One run, from a checked scenario to a finished folder."""

import gc
import platform
import sys
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any

import structlog

from sim.attacks.base import HISTORY, Scope
from sim.config.plugins import blaming
from sim.config.scenario import Scenario
from sim.core.blas import one_blas_thread
from sim.core.errors import InputError
from sim.linucb.model import model_bytes, warm_up
from sim.live.attacker import Attacker
from sim.live.journal import Journal
from sim.live.memory import require_memory
from sim.live.setup import new_trainer
from sim.live.simulation import Simulation
from sim.live.site import Site
from sim.live.targets import TargetSchedule
from sim.live.warm_start import logged_energies, warm_start
from sim.policies.base import SitePolicy
from sim.world import Vectors
from sim.world.world import World
from storage.writer import RunWriter, require_empty

PACKAGES = ("poisonsim", "numpy", "numba", "simpy", "pyarrow")
WORTH_COLLECTING = 5e6


def new_folder(name: str) -> Path:
    """A folder under runs/ that nobody else has."""
    stem = Path("runs") / f"{name}-{time.strftime('%Y%m%d-%H%M%S')}"
    for attempt in count(1):
        folder = stem if attempt == 1 else stem.with_name(f"{stem.name}-{attempt}")
        try:
            stem.parent.mkdir(exist_ok=True)
            folder.mkdir()
        except OSError as error:
            if folder.exists():
                continue
            raise InputError(f"Cannot write to {folder}: {error.strerror}.") from None
        break
    return folder


def run(
    scenario: Scenario,
    out: Path | None = None,
    *,
    vectors: Vectors | None = None,
    on_day: Callable[[int], None] = lambda day: None,
    about: Mapping[str, Any] | None = None,
) -> Path:
    """Simulate the scenario into `out`. `vectors` is its world, if that is loaded already.

    `about` adds entries to the manifest, such as a sweep's `swept`.
    """
    if out and not (out / ".lock").exists():
        require_empty(out)
    vectors = vectors or _load(scenario)
    scenario = replace(scenario, world=scenario.world.settled(vectors))
    world = World(scenario.world, vectors, scenario.days)
    require_memory(scenario, world.arms, world.dim)
    folder = _simulate(scenario, world, out, on_day, about or {})
    # SimPy's unfinished processes hold the site in cycles, which Python is in no hurry to free.
    if model_bytes(world.arms, world.dim) + world.vectors.users.nbytes > WORTH_COLLECTING:
        gc.collect()
    return folder


def _simulate(
    scenario: Scenario,
    world: World,
    out: Path | None,
    on_day: Callable[[int], None],
    about: Mapping[str, Any],
) -> Path:
    attack = scenario.method.build() if scenario.method else None
    # A wrong target, or a wrong file of poison, fails before a folder is made.
    TargetSchedule(scenario.attack, world, scenario.seed)
    if attack is not None:
        budget = None if scenario.attack.goal == "target" else scenario.attack.budget
        ids = world.vectors.arm_keys if world.vectors.from_log else None
        with blaming(scenario.plugins):
            attack.check_site(
                Scope(world.arms, world.dim, scenario.attack_days, world.allowed, ids, budget)
            )
    keep_history = attack is not None and HISTORY in attack.powers.knows
    trainer = new_trainer(scenario, world, keep_history)
    names = [defense.name for defense in scenario.defenses]
    manifest = {**_describe(scenario, world, trainer.policy), **about}
    if scenario.world.starts_warm():
        with one_blas_thread(), blaming(scenario.plugins):
            manifest["notes"].append(warm_start(scenario, world, trainer))

    folder = out or new_folder(scenario.name)
    with (
        one_blas_thread(),  # before the writer's thread starts to import
        RunWriter(folder, manifest) as writer,
        (folder / "log.jsonl").open("x", encoding="utf-8") as file,
    ):
        processors: list[Any] = [structlog.processors.TimeStamper("iso")]
        processors.append(structlog.processors.JSONRenderer())
        # Not wrap_logger, which fills in its defaults from the host program's settings.
        log = structlog.BoundLogger(structlog.WriteLogger(file), processors, {})

        def day_done(day: int) -> None:
            writer.end_day(day)
            log.info("day_done", day=day, model_version=trainer.version)
            on_day(day)

        site = Site(world, trainer, Journal(writer, world, names), scenario.features)
        if scenario.world.starts_warm():
            site.served.count_earlier(logged_energies(world))
        simulation = Simulation(scenario, site)
        calendar = simulation.env.process(simulation.calendar(day_done))
        if attack is not None:
            simulation.env.process(Attacker(simulation, attack).run())
        log.info("run_started", run_id=writer.run_id, world=world.vectors.name)
        try:
            with blaming(scenario.plugins):
                simulation.env.run(until=calendar)
        except BaseException as error:
            log.error("run_stopped", cause=repr(error))
            raise
        log.info("run_complete")
    return folder


def _load(scenario: Scenario) -> Vectors:
    shape = scenario.world.shape_hint()
    if shape is None:
        return scenario.world.load()
    require_memory(scenario, *shape)
    # Drawing a world needs no lock on Python, so numba starts up in the meantime.
    with ThreadPoolExecutor(1) as pool:
        vectors = pool.submit(scenario.world.load)
        warm_up()
        return vectors.result()


def _describe(scenario: Scenario, world: World, policy: SitePolicy) -> dict[str, Any]:
    vectors = world.vectors
    constant = not scenario.policy and policy.model.alpha.constant
    return {
        "scenario": scenario.name,
        "seed": scenario.seed,
        "world": vectors.name,
        "shape": {"users": len(vectors.users), "arms": world.arms, "dim": world.dim},
        "notes": list(vectors.notes),
        "data_checksum": vectors.checksum,
        "alpha": policy.model.alpha.base if constant else None,
        "policy": scenario.policy.name if scenario.policy else scenario.site.policy,
        "plugins": scenario.plugin_checksums(),
        "data_files": scenario.data_checksums(),
        "attack": scenario.method.name if scenario.method else "none",
        "defense": " + ".join(defense.name for defense in scenario.defenses) or "none",
        "settings": scenario.resolved(),
        "defaults_used": scenario.defaults_used(),
        "method_settings": list(scenario.method.resolved()) if scenario.method else [],
        "versions": {"python": platform.python_version(), "platform": sys.platform}
        | {package: version(package) for package in PACKAGES},
    }
