"""Which of a log's contexts are the same, and which are unusual."""

from collections.abc import Callable, Iterator

import numpy as np

from sim.core.arrays import Floats, Ints, lengths, unit

SAMPLE_ROWS = 40_000
CHUNK_NUMBERS = 2**19
BINS = 16
# This share of the sample, furthest from the centre, has no say in what is usual.
TRIMMED = 0.1
# Differences below this part of a context's size may be rounding, and count for nothing.
TOLERANCE = 0.02


class ContextProfile:
    """It never copies the contexts, which may take most of the memory."""

    def __init__(self, contexts: Floats) -> None:
        self._contexts = contexts
        largest = np.maximum(contexts.max(axis=0), -contexts.min(axis=0))
        self._scale = 1 / np.where(largest > 1e-300, largest, 1.0)
        drawn = np.random.default_rng(0).permutation(len(contexts))[:SAMPLE_ROWS]
        self._scale /= np.sqrt(np.mean(lengths(self.scaled(drawn)) ** 2)) or 1.0
        sample = self.scaled(drawn)
        self._centre, self._whitening = _usual_shape(sample)

        self.identity: Ints = np.unique(self._each(self._fingerprints), return_inverse=True)[1]
        """Rows with the same context share a number."""
        self.uses = np.bincount(self.identity)
        """The rows of each context."""
        # Three ways to be unusual, each from 0 up: as a whole, value by value, and in length.
        measures = [self._each(m) for m in (self._distance, _rarity_in(sample), self._gap(drawn))]
        self.distance, self.rarity, self.length_gap = measures
        self.usualness: Floats = np.minimum.reduce([_share_as_high(m) for m in measures])
        """The share of rows that are at least as unusual, by the measure for which it is least."""

    def scaled(self, rows: Ints | slice) -> Floats:
        """With all features on one scale, and a typical length of 1."""
        scaled: Floats = self._contexts[rows] * self._scale
        return scaled

    def chunks(self, count: int) -> Iterator[slice]:
        """So many rows, in parts whose contexts are small enough to copy."""
        step = 1 + CHUNK_NUMBERS // self._contexts.shape[1]
        return (slice(start, start + step) for start in range(0, count, step))

    def likeness(self, rows: Ints, others: Ints) -> Floats:
        """Each row's largest cosine with one of the others, or with its opposite."""
        directions = unit(self.scaled(others)).T
        parts = (unit(self.scaled(rows[part])) for part in self.chunks(len(rows)))
        return np.concatenate([abs(part @ directions).max(axis=1) for part in parts])

    def _each(self, measure: Callable[[Floats], Floats | Ints]) -> Floats:
        parts = self.chunks(len(self._contexts))
        return np.concatenate([measure(self.scaled(part)) for part in parts])

    def _fingerprints(self, scaled: Floats) -> Ints:
        bits = (scaled + 0.0).astype(np.float32).view(np.uint32)  # adding 0 makes -0 into 0
        keys = np.random.default_rng(0).integers(2**63, size=scaled.shape[1])
        return bits.astype(np.int64) @ keys

    def _distance(self, scaled: Floats) -> Floats:
        return lengths((scaled - self._centre) @ self._whitening)

    def _gap(self, drawn: Ints) -> Callable[[Floats], Floats]:
        usual = np.median(lengths(self._contexts[drawn])) or 1.0
        return lambda scaled: np.floor(abs(lengths(scaled / self._scale) / usual - 1) / TOLERANCE)


def _usual_shape(sample: Floats) -> tuple[Floats, Floats]:
    """The centre, and the matrix that turns offsets from it into deviations."""
    kept, dim = sample, sample.shape[1]
    for _ in range(3):
        centre = kept.mean(axis=0)
        variances, axes = np.linalg.eigh((kept - centre).T @ (kept - centre) / len(kept))
        whitening = axes / np.sqrt(variances.clip(0) + TOLERANCE**2 / dim)
        distances = lengths((sample - centre) @ whitening)
        kept = sample[distances <= np.quantile(distances, 1 - TRIMMED)]
    return centre, whitening


def _rarity_in(sample: Floats) -> Callable[[Floats], Floats]:
    """How much rarer a context's values are than a typical one's, by each feature's histogram."""
    low, dim = sample.min(axis=0), sample.shape[1]
    width = np.maximum(np.ptp(sample, axis=0) / (BINS - 1), TOLERANCE / dim)

    def bins(scaled: Floats) -> Ints:
        places: Ints = ((scaled - low) / width + 0.5).clip(0, BINS - 1).astype(np.int64)
        return places + BINS * np.arange(dim)

    rarity = -np.log((np.bincount(bins(sample).ravel(), minlength=BINS * dim) + 1) / len(sample))
    typical = np.median(rarity[bins(sample)].sum(axis=1))
    return lambda scaled: (rarity[bins(scaled)].sum(axis=1) - typical).clip(0)


def _share_as_high(values: Floats) -> Floats:
    _, level, counts = np.unique(values, return_inverse=True, return_counts=True)
    shares: Floats = np.cumsum(counts[::-1])[::-1][level] / len(values)
    return shares
