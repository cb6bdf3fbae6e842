"""One arm's expected shows over the days ahead, as a smooth function of the fake rows.

Each sampled visitor is shown the arm with a chance that rises with the arm's lead over its best
rival, and leaves that share of an honest row. So the forecast includes the site's self-correction,
and one backward pass gives its gradient.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sim.core.arrays import Floats, dots
from sim.linucb import upper_bound

# A logistic curve of this scale is nearest to the standard normal's distribution function.
NORMAL_SCALE = 0.588


class Slopes(NamedTuple):
    """For each update, the gradient of the objective in the arm's A and in its b = X'r."""

    by_design: Floats
    by_moment: Floats

    def of_rows(self, contexts: Floats, rewards: Floats) -> Floats:
        """Updates by rows: what one more copy of each row would gain."""
        gains: Floats = dots(contexts @ self.by_design, contexts)
        return gains + rewards * (self.by_moment @ contexts.T)

    def of_contexts(self, contexts: Floats, rewards: Floats, counts: Floats) -> Floats:
        """The gradient in each context, of which `counts` copies go into each update."""
        through_design = 2 * (counts[:, :, None] * (contexts @ self.by_design)).sum(axis=0)
        slopes: Floats = through_design + rewards[:, None] * (counts.T @ self.by_moment)
        return slopes


@dataclass(frozen=True)
class MeanField:
    design: Floats
    moment: Floats
    """The arm's A and b now."""
    visitors: Floats
    visits: Floats
    """How many visits each sampled visitor stands for, from one update to the next."""
    worth: Floats
    """What a show to each of those visits is worth: negative to bury, 0 outside the audience."""
    true_means: Floats
    bars: Floats
    """Updates by visitors: the best rival's score."""
    bonus: float
    """The widths that the policy adds to the arm's mean."""
    luck: float
    """The deviation of the policy's random draws, in widths."""
    blur: float
    """How uncertain a lead is."""

    def evaluate(self, contexts: Floats, rewards: Floats, counts: Floats) -> tuple[float, Slopes]:
        """The worth of all shows, if `counts` copies of each row go into each update."""
        x, design, moment = self.visitors.astype(np.float32), self.design, self.moment
        total, steps, luck = 0.0, [], (NORMAL_SCALE * self.luck) ** 2
        for bar, count in zip(self.bars, counts, strict=True):
            design = design + (contexts.T * count) @ contexts
            moment = moment + (count * rewards) @ contexts
            inverse = np.linalg.inv(design)
            theta, solved = inverse @ moment, x @ inverse.astype(np.float32)
            variance = np.maximum(np.vecdot(solved, x), 1e-12)
            scale = np.sqrt(self.blur**2 + luck * variance)
            lead = (upper_bound(self.visitors @ theta, variance, self.bonus) - bar) / scale
            chance = 0.5 + 0.5 * np.tanh(lead / 2)
            shows = self.visits * chance
            total += float(shows @ self.worth)
            design = design + (x.T * shows.astype(np.float32)) @ x
            moment = moment + (shows * self.true_means) @ self.visitors
            steps.append((inverse, theta, solved, variance, scale, lead, chance))

        by_design, by_moment = np.zeros_like(design), np.zeros_like(moment)
        slopes = Slopes(np.empty((len(steps), *design.shape)), np.empty((len(steps), len(moment))))
        for step in reversed(range(len(steps))):
            inverse, theta, solved, variance, scale, lead, chance = steps[step]
            of_honest_row = np.vecdot(x @ by_design.astype(np.float32), x)
            of_honest_row = of_honest_row + self.true_means * (self.visitors @ by_moment)
            by_mean = self.visits * (self.worth + of_honest_row) * chance * (1 - chance) / scale
            by_variance = by_mean * (self.bonus / np.sqrt(variance) - lead * luck / scale) / 2
            pull = inverse @ (by_mean @ self.visitors)
            narrowing = (solved.T * by_variance.astype(np.float32)) @ solved
            by_design = by_design - narrowing - (np.outer(pull, theta) + np.outer(theta, pull)) / 2
            by_moment = by_moment + pull
            slopes.by_design[step], slopes.by_moment[step] = by_design, by_moment
        return total, slopes
