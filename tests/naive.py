"""LinUCB straight from the formula, as the reference for everything faster."""

import numpy as np


def sphere(rng, *shape):
    vectors = rng.standard_normal(shape)
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


class Naive:
    def __init__(self, arms, dim, alpha=2.3581015157406195, sigma=None):
        self.A = np.tile(np.eye(dim), (arms, 1, 1))
        self.b = np.zeros((arms, dim))
        self.alpha, self.sigma = alpha, sigma

    def add(self, arms, contexts, rewards, weights=None):
        weights = np.ones(len(arms)) if weights is None else weights
        for arm in np.unique(arms):
            own = arms == arm
            weighted = contexts[own].T * weights[own]
            self.A[arm] += weighted @ contexts[own]
            self.b[arm] += weighted @ rewards[own]
        return self

    def ucb(self, contexts):
        """Contexts by arms."""
        contexts = np.atleast_2d(contexts)
        solved = np.linalg.solve(self.A, contexts.T[None])
        alpha = self.alpha
        if self.sigma is not None:
            alpha = self.sigma * np.sqrt(np.linalg.slogdet(self.A)[1] - np.log(0.05**2)) + 1
        width = np.sqrt(np.einsum("adn,nd->na", solved, contexts))
        return np.einsum("adn,ad->na", solved, self.b) + alpha * width

    def margin(self, context, arm):
        ucb = self.ucb(context)[0]
        return ucb[arm] - np.delete(ucb, arm).max(initial=-np.inf)
