"""LinUCB as a policy."""

from sim.core.arrays import Floats, Ints
from sim.policies.base import Capability
from sim.policies.ridge import RidgePolicy


class UCB(RidgePolicy):
    """Shows the arm whose predicted reward plus alpha times its uncertainty is highest."""

    capabilities = Capability.RIDGE | Capability.RANKING | Capability.NO_LUCK

    def serve(self, contexts: Floats, draws: Floats) -> tuple[Ints, Floats]:
        return self.model.choose(contexts, draws)

    def _leads(self, contexts: Floats, arms: Ints) -> Floats:
        return self.model.margins(contexts, arms)

    def _chance(self, context: Floats, arm: int) -> float:
        return self._share_of_top(context, arm)
