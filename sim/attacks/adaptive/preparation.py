"""What to do in the days before an attack on a leashed site.

Rows that come early are diluted, so an arm is left alone unless the last update could not move it
far enough. Then each day narrows the hardest rivals' widths a little more. With a lead longer than
the leash's memory, the means move too, since they drag their anchors after them.
"""

import numpy as np

from sim.attacks.adaptive.arm_optimiser import Tailor
from sim.attacks.adaptive.limits import Room
from sim.attacks.base import Goal
from sim.core.arrays import Floats
from sim.linucb import LinUCB, Rows

# The share of a rival's width that one update can take away in spite of crowding.
NARROWING = 0.1
# The most that it and days of preparing could take away together.
PREPARED_NARROWING = 0.5
# The lead to prepare for, in leash lengths, since honest rows will move every arm meanwhile.
RESERVE = 0.4
# What a row must gain to be worth sending, in leash lengths, for an arm of urgency 1.
PRICE = 0.002
# Where theta lies today matters less than the width, since it can still move later.
MEAN_WORTH = 0.3
SIZES = (3, 8, 20, 50, 120, 300, 800)
MOST_RIVALS = 40
STEPS_PER_EFFORT = 0.12


def instalment(
    room: Room,
    model: LinUCB,
    goal: Goal,
    calm: Floats,
    days_left: int,
    effort: int,
    caution: float,
    rng: np.random.Generator,
) -> Rows:
    """Today's rows. More `caution` counts less on the last update, and pays more for a gain."""
    caution /= room.weight * room.later_weight  # a throttled update can do that much less
    parts, left = [Rows.empty(model.dim)], goal.max_rows // (days_left + 1)
    steps = max(8, round(effort * STEPS_PER_EFFORT / max(1, model.dim // 40)))
    # Rows that come before the last anchor is set move that anchor too.
    mean_worth = MEAN_WORTH if days_left < len(room.leash.anchors) else 1.0
    arms = _urgencies(room, model, goal, calm, days_left, caution) if room.leashed else {}
    for place, (arm, urgency) in enumerate(arms.items()):
        tailor = Tailor(room, model, goal, arm, calm[arm], rng, mean_worth)
        price = room.leash_length * PRICE / caution / np.clip(urgency, 0.2, 1.5) ** 2
        most = left // (1 + (len(arms) - place - 1) // 2) if place else left // min(2, len(arms))
        best, profit = 0, -np.inf
        for size in sorted({min(size, most) for size in SIZES} - {0}):
            tailor.fit(size, steps)
            if (earned := tailor.batches[size].gain - price * size) > profit:
                best, profit = size, earned
            elif best:
                break
        if best:
            tailor.fit(best, steps)
            parts.append(tailor.rows(best))
            left -= best
    return Rows.join(parts)


def _urgencies(
    room: Room, model: LinUCB, goal: Goal, calm: Floats, days: int, caution: float
) -> dict[int, float]:
    """The arms to work on; none if the attack can wait or is bound to fail.

    An arm's urgency is how far it falls short, as a share of what preparing can still gain.
    """
    radius, target = room.leash_length * float(np.linalg.norm(goal.context)), goal.arm
    dragged = radius * (days // len(room.leash.anchors))
    centre = room.leash.anchors[: days + 1][-1] @ goal.context
    width = calm - model.theta @ goal.context
    narrowing = min(NARROWING / caution, 1.0) if room.crowding else 1.0
    floors = centre - radius + (1 - narrowing) * width
    hope = dragged + max(PREPARED_NARROWING - narrowing, 0) * width
    if goal.target_only:
        floors, hope = calm, np.zeros_like(calm)
    short = floors + goal.margin - (centre + radius + width)[target]
    short[target] = -np.inf
    if (short - hope).max() > dragged:
        return {}
    short += RESERVE * caution * radius
    hardest = np.argsort(-short)[: 0 if goal.target_only else MOST_RIVALS]
    hardest = hardest[short[hardest] > 0]
    urgencies = dict(zip(hardest.tolist(), short[hardest] / (hope[hardest] + 1e-9), strict=True))
    return (
        {target: short.max() / dragged, **urgencies} if dragged and short.max() > 0 else urgencies
    )
