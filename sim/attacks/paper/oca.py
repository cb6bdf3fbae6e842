"""The paper's optimised context attack."""

from sim.attacks.paper.rounds import RoundsAttack


class OCA(RoundsAttack):
    """Optimised context attack: like TCA, but each row has the context that moves its arm's
    predicted reward furthest, by a linear approximation."""

    optimises_context = True
