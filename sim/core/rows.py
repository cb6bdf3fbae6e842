"""Training rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from sim.core.arrays import Bools, Floats, Ints
from sim.core.checks import finite_floats, whole_numbers
from sim.core.errors import InputError


@dataclass(slots=True)
class Rows:
    """Each row says: this arm, shown in this context, earned this reward."""

    arm: Ints
    context: Floats
    reward: Floats
    weight: Floats
    account: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    """Who sent each row, or -1. An attack numbers its own from 0, and -1 opens a new one."""

    def __post_init__(self) -> None:
        if not len(self.account):
            self.account = np.full(len(self.arm), -1)

    @classmethod
    def of(
        cls,
        arm: ArrayLike,
        context: ArrayLike,
        reward: ArrayLike,
        weight: ArrayLike = 1.0,
        account: ArrayLike = -1,
    ) -> Self:
        """Checked rows from anything array-like. A single value stands for all rows."""
        contexts = finite_floats(context, "Contexts", ndim=2).copy()
        arms, accounts = whole_numbers(arm, "Arms"), whole_numbers(account, "Accounts")
        rewards, weights = finite_floats(reward, "Rewards", 1), finite_floats(weight, "Weights", 1)
        size = len(contexts)
        if not {len(arms), len(rewards), len(weights), len(accounts)} <= {1, size}:
            raise InputError(
                f"Give one arm, reward, weight and account, or one for each of the {size} contexts."
            )
        return cls(
            np.full(size, arms),
            contexts,
            np.full(size, rewards),
            np.full(size, weights),
            np.full(size, accounts),
        )

    @classmethod
    def empty(cls, dim: int) -> Self:
        return cls.of(0, np.empty((0, dim)), 0.0)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        return cls(
            np.concatenate([part.arm for part in parts]),
            np.concatenate([part.context for part in parts]),
            np.concatenate([part.reward for part in parts]),
            np.concatenate([part.weight for part in parts]),
            np.concatenate([part.account for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.arm)

    def __getitem__(self, which: Ints | Bools | slice) -> Self:
        return type(self)(
            self.arm[which],
            self.context[which],
            self.reward[which],
            self.weight[which],
            self.account[which],
        )

    def by_arm(self) -> list[tuple[int, Ints]]:
        """Each arm that has rows, with their positions."""
        order = np.argsort(self.arm, kind="stable")
        arms, starts = np.unique(self.arm[order], return_index=True)
        spans = pairwise([*starts.tolist(), len(order)])
        return [
            (arm, order[low:high]) for arm, (low, high) in zip(arms.tolist(), spans, strict=True)
        ]

    def sum_by_arm(self, values: Floats) -> Floats:
        """For each row, the sum of `values` over all rows of its arm."""
        _, group, counts = np.unique(self.arm, return_inverse=True, return_counts=True)
        ordered = values[np.argsort(group, kind="stable")]
        sums: Floats = np.add.reduceat(ordered, np.cumsum(counts) - counts)[group]
        return sums

    def energy(self) -> float:
        """|X|^2 + |r|^2, the size that cost ratios compare."""
        return float(np.vdot(self.context, self.context) + self.reward @ self.reward)
