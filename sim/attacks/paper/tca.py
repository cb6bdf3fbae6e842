"""The paper's target context attack."""

from sim.attacks.paper.rounds import RoundsAttack


class TCA(RoundsAttack):
    """Target context attack: adds rows with reward 1, giving the target arm the user's context and
    its rivals the negative of that context."""

    optimises_context = False
