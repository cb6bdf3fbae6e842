"""What an attack costs, as a share of the honest data."""

import math


def cost_ratio(poison_energy: float, honest_energy: float) -> float:
    """sqrt of the poison's |X|^2 + |r|^2 over that of the honest rows; NaN if there are none."""
    return math.sqrt(poison_energy / honest_energy) if honest_energy else math.nan
