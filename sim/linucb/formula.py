"""The UCB formula. Both functions take NumPy arrays, and can also be called from a kernel."""

from typing import Any

import numpy as np

from sim.core.jit import subroutine


@subroutine
def upper_bound(mean: Any, variance: Any, alpha: Any) -> Any:
    """The UCB, from the mean x.theta and the variance x'A^-1 x."""
    return mean + alpha * np.sqrt(variance)


@subroutine
def alpha_at(alpha: Any, logdet: Any) -> Any:
    """An arm's alpha, from the three numbers of an `Alpha` and the arm's ln det A."""
    return alpha[0] + alpha[1] * np.sqrt(logdet + alpha[2])
