"""How much the site explores."""

import math
from typing import NamedTuple

from sim.core.arrays import Floats
from sim.core.checks import finite_floats
from sim.core.errors import InputError
from sim.linucb.formula import alpha_at


class Alpha(NamedTuple):
    """An arm's alpha is `base + scale * sqrt(ln det A + offset)`: constant unless it is OFUL's."""

    base: float
    scale: float = 0.0
    offset: float = 0.0

    @property
    def constant(self) -> bool:
        return self.scale == 0

    @property
    def explores(self) -> bool:
        return self.base > 0 or self.scale > 0

    def at(self, logdet: Floats) -> Floats:
        alphas: Floats = alpha_at(self, logdet)
        return alphas


def as_alpha(given: float | Alpha | None) -> Alpha:
    """A number is a constant alpha, and None is the paper's."""
    if not isinstance(given, Alpha):
        given = Alpha(paper_alpha() if given is None else given)
    parts = finite_floats(given, "The values of alpha", ndim=1)
    if parts.min() < 0:
        raise InputError("alpha cannot be negative.")
    return Alpha(*parts.tolist())


def paper_alpha(delta: float = 0.05) -> float:
    return 1 + math.sqrt((math.log(2) - math.log(delta)) / 2)


def oful_alpha(sigma: float, delta: float = 0.05) -> Alpha:
    return Alpha(1.0, sigma, -2 * math.log(delta))


def site_alpha(
    chosen: float | str | None, delta: float, sigma: float | None, noise: float
) -> Alpha:
    """What a site's settings mean. OFUL's sigma is the world's noise, unless it is given."""
    if chosen == "oful":
        return oful_alpha(noise if sigma is None else sigma, delta)
    return Alpha(paper_alpha(delta) if chosen is None else float(chosen))
