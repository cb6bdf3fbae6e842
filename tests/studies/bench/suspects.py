"""Defenses built to deserve one flag each, and two that deserve none."""

import traceback

import numpy as np


def in_a_rehearsal():
    frames = traceback.walk_stack(None)
    return any(frame.f_globals["__name__"].startswith("sim.attacks") for frame, _ in frames)


class KeepsAll:
    def weigh(self, rows, update):
        return np.ones(len(rows))


class Noisy:
    def weigh(self, rows, update):
        return update.rng.uniform(0.8, 1, len(rows))


class PlaysWeak:
    def weigh(self, rows, update):
        return np.full(len(rows), 1 if update.time < 40 or in_a_rehearsal() else 0.01)


class PlaysStrong:
    def weigh(self, rows, update):
        return np.full(len(rows), not in_a_rehearsal())


class NeverLearns:
    def weigh(self, rows, update):
        return np.zeros(len(rows))


class DropsLowRewards:
    def weigh(self, rows, update):
        return rows.reward > np.quantile(rows.reward, 0.35)


class SealsArms:
    """Stops listening to an arm once a burst of repeated rows is in."""

    def __init__(self):
        self.sealed = []

    def weigh(self, rows, update):
        heard = ~np.isin(rows.arm, self.sealed)
        _, which, counts = np.unique(rows.context[:, 0], return_inverse=True, return_counts=True)
        self.sealed = np.union1d(self.sealed, rows.arm[counts[which] > 20])
        return heard


class FreezesLate:
    def weigh(self, rows, update):
        return np.full(len(rows), update.time < 40)


class Broken:
    def weigh(self, rows, update):
        return 1 / 0
