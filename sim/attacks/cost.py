"""What an attack costs, as a share of the honest data."""

import math

from sim.arrays import Floats, dots


def cost_ratio(poison_energy: float, honest_energy: float) -> float:
    """sqrt of the poison's |X|^2 + |r|^2 over that of the honest rows; NaN if there are none."""
    return math.sqrt(poison_energy / honest_energy) if honest_energy else math.nan


def linear_reward_energy(contexts: Floats, gram: Floats, arms: int, noise: float) -> Floats:
    """Each context's expected squared reward, summed over all arms. `gram` is theta.T @ theta."""
    return dots(contexts @ gram, contexts) + arms * noise**2
