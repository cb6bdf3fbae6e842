"""Checking every combination, and naming each by all that its results depend on."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from pkgutil import resolve_name

import numpy as np

from sim.config.checksums import content_stamp, digest
from sim.config.plugins import plugin_file
from sim.config.scenario import Scenario, scenario_from
from sim.core.errors import InputError
from sim.live.memory import require_memory
from sim.live.targets import TargetSchedule
from sim.studies.sweep.grid import Combinations, Table, describe
from sim.studies.sweep.inputs import package_stamp, product_stamp, with_files
from sim.studies.sweep.job import Job
from sim.world import Source, Vectors
from sim.world.world import World

LIBRARIES = ("numpy", "scipy", "numba", "simpy")
KEPT_WORLD_BYTES = 1 << 30


@dataclass(frozen=True)
class WorldJobs:
    """The jobs that share their users and arms."""

    jobs: list[Job]
    source: Source
    checksum: str
    kept: Vectors | None

    def vectors(self) -> Vectors:
        vectors = self.kept or self.source.load()
        if vectors.checksum != self.checksum:
            raise InputError(f"The data of {vectors.name} changed during the sweep. Run it again.")
        return vectors


def plan(grid: Combinations) -> list[WorldJobs]:
    """One job for each distinct run. Wrong settings are refused before a world is loaded."""
    by_world = defaultdict(list)
    for swept in grid.combinations():
        with _naming(swept):
            scenario = scenario_from(grid.name, grid.table(swept))
            if shape := scenario.world.shape_hint():
                require_memory(scenario, *shape)
        by_world[scenario.world.data_key()].append((swept, scenario))

    namer, batches, held = _Namer(grid), [], 0
    seen: dict[str, Job] = {}
    for cells in by_world.values():
        source = cells[0][1].world
        vectors = source.load()
        jobs = [namer.job(swept, scenario, vectors) for swept, scenario in cells]
        distinct = [job for job in jobs if seen.setdefault(job.name, job) is job]
        held += sum(part.nbytes for part in vars(vectors).values() if isinstance(part, np.ndarray))
        keep = held <= KEPT_WORLD_BYTES or len(by_world) == 1
        batches.append(WorldJobs(distinct, source, vectors.checksum, vectors if keep else None))
    return batches


@contextmanager
def _naming(swept: Table) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"With {describe(swept)}: {error}") from None


class _Namer:
    def __init__(self, grid: Combinations) -> None:
        self._grid, self._product = grid, product_stamp()
        self._libraries = [version(library) for library in LIBRARIES]
        self._content, self._package = cache(content_stamp), cache(package_stamp)

    def job(self, swept: Table, scenario: Scenario, vectors: Vectors) -> Job:
        with _naming(swept):
            scenario = replace(scenario, world=scenario.world.settled(vectors))
            TargetSchedule(
                scenario.attack, World(scenario.world, vectors, scenario.days), scenario.seed
            )
            require_memory(scenario, *vectors.arms.shape)
        files: dict[str, str] = {}

        def stamp(path: str) -> str:
            return files.setdefault(path, self._content(Path(path)))

        settings = scenario.resolved()
        # Files count by content, so a project can move. The checksum covers the world's own.
        essence = with_files(settings | {"world": None}, stamp)
        essence["world"] = with_files(settings["world"], lambda path: Path(path).name)
        packages = {name: self._package(name) for name in _packages(scenario)}
        unlogged = self._grid.unlogged(swept)
        inputs = [essence, vectors.checksum, packages, self._product, self._libraries, unlogged]
        data_files = scenario.data_checksums()
        inputs.append(list(data_files.values()))
        name = f"run-{digest([json.dumps(inputs, sort_keys=True)])[:16]}"
        about = {"scenario": scenario.name, "swept": swept, "settings": settings}
        about["unlogged"] = unlogged
        about["plugins"] = scenario.plugin_checksums()  # a worker has the files under other paths
        about["data_files"] = data_files
        return Job(name, self._grid.table(swept), about, files, packages, self._product)


def _packages(scenario: Scenario) -> Iterator[str]:
    """The installed modules that the scenario takes plug-ins from."""
    for plugin in scenario.plugins:
        if ":" in plugin.reference and not plugin_file(plugin.reference):
            module = plugin.reference.partition(":")[0]
            if module == "__main__" or not resolve_name(module).__spec__:
                raise InputError(
                    f"Workers cannot import {plugin.reference}. Save the class in a file, "
                    f'and name it like "my_file.py:{plugin.name}".'
                )
            yield module.partition(".")[0]
