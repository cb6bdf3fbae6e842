"""A world drawn from a seed."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from sim.core import limits
from sim.core.arrays import Floats, lengths
from sim.world.source import Dim, Source
from sim.world.vectors import Vectors

BLOCK = 8192
CLUSTERS = 20


class Generated(Source):
    """Users and arms drawn at random."""

    users: Annotated[int, Field(ge=1, le=limits.USERS)] = 162_539
    arms: Annotated[int, Field(ge=1, le=limits.ARMS)] = 3_794
    dim: Dim = 100
    shape: Literal["movielens", "sphere", "clusters", "positive"] = "movielens"

    def shape_hint(self) -> tuple[int, int]:
        return self.arms, self.dim

    def load(self) -> Vectors:
        what = f"A world of {self.users:,} users and {self.arms:,} arms in {self.dim:,} dimensions"
        limits.require_memory(8 * (self.users + self.arms) * self.dim, what)
        recipe = repr((self.shape, self.seed, self.users, self.arms, self.dim))
        return Vectors(
            name=f"generated ({self.shape} shape)",
            checksum=hashlib.sha256(recipe.encode()).hexdigest(),
            users=self._draw(self.users, stream=0),
            arms=self._draw(self.arms, stream=1),
        )

    def _draw(self, count: int, stream: int) -> Floats:
        vectors = np.empty((count, self.dim))

        # Each block has its own stream, so the result does not depend on the threads.
        def fill(start: int) -> None:
            block = vectors[start : start + BLOCK]
            rng = np.random.Generator(np.random.SFC64([self.seed, stream, start]))
            rng.standard_normal(out=block)
            self._reshape(block, rng)
            block /= lengths(block)[:, None]

        with ThreadPoolExecutor(2) as pool:
            list(pool.map(fill, range(0, count, BLOCK)))
        return vectors

    def _reshape(self, normal: Floats, rng: np.random.Generator) -> None:
        if self.shape == "movielens":
            normal *= np.arange(1, self.dim + 1) ** -0.35
            normal[:, 0] += 3
        elif self.shape == "clusters":
            centres = np.random.default_rng([self.seed, 2]).standard_normal((CLUSTERS, self.dim))
            normal += 2 * centres[rng.integers(CLUSTERS, size=len(normal))]
        elif self.shape == "positive":
            np.abs(normal, out=normal)
