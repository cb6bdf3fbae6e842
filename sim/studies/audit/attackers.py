"""The rows that each of the audit's two attackers may send."""

from dataclasses import replace

import numpy as np

from sim.core.allowed import BLOCK, AllowedRows
from sim.core.arrays import Floats, Ints, dots, lengths
from sim.core.errors import InputError
from sim.core.streams import stream
from sim.linucb import Rows
from sim.policies.features import FeatureMap
from sim.studies.audit.log import Log
from sim.studies.audit.settings import AuditOptions, Contexts
from sim.studies.audit.site import copies

# Past this, rounding in float64 could hide the margin. It is a reward or a length over sqrt(ridge).
LARGEST = 1e8
# The pool holds the distinct contexts among the longest rows and among some random ones.
LONGEST_ROWS, DRAWN_ROWS, POOL = 128, 20_000, 2048


class Attackers:
    """`any` may point a context anywhere. `observed` has only the log's contexts and rewards."""

    def __init__(self, log: Log, features: FeatureMap, options: AuditOptions) -> None:
        self._features, self._contexts = features, log.rows.context[: log.honest]
        with np.errstate(over="ignore"):
            self._lengths = lengths(self._contexts)
            logged = AllowedRows.within(self._contexts, log.rows.reward[: log.honest])
        free = replace(logged.only_constants(), max_length=options.max_length or logged.max_length)
        if most := options.max_reward:
            free = replace(free, min_reward=-most, max_reward=most, two_valued=False)
        self._any, dim = free, self._contexts.shape[1]
        self.require_length(max(logged.max_length, free.max_length))
        _require_size("reward", max(abs(logged.largest_reward), abs(free.largest_reward)))
        if not (free.largest_reward and free.max_length / np.sqrt(features.ridge) > 1 / LARGEST):
            what, option = ("contexts", "length") if free.largest_reward else ("rewards", "reward")
            raise InputError(
                f"The attacker's {what} would all be 0, or nearly. "
                f"Check the log, or set --max-{option}."
            )
        constants = free.box(dim)[0][free.constant(dim)]
        if (fixed := float(lengths(constants))) > free.max_length * (1 + 1e-12):
            raise InputError(f"--max-length is under {fixed:g}, which the constant features take.")

        low, high = free.nearest_rewards(np.array([logged.min_reward, logged.max_reward])).tolist()
        self._observed = AllowedRows(free.max_length, low, high, logged.two_valued)
        self._pool = self._draw_pool(stream(options.seed, "attacker"))
        self.notes = {
            "Made-up rows": "Attacker (poison_rows): contexts in any direction "
            f"up to length {free.max_length:g} "
            + ("(--max-length)" if options.max_length else "(the longest in the log)")
            + f", rewards from {free.min_reward:g} to {free.max_reward:g} "
            + ("(--max-reward)." if most else "(the log's range).")
            + f" Constant features stay constant ({len(constants)} of {dim})."
            * bool(len(constants)),
            "Copied rows": f"Attacker (observed_rows): {len(self._pool):,} distinct contexts "
            "drawn from the log, "
            f"and rewards {'of' if logged.two_valued else 'from'} {low:g} "
            f"{'or' if logged.two_valued else 'to'} {high:g}.",
        }

    def require_length(self, length: float) -> None:
        ridge = self._features.ridge
        what = "context length" + " over the root of the ridge penalty" * (ridge != 1)
        _require_size(what, max(length, self._features.intercept) / np.sqrt(ridge))

    def raw(self, contexts: Contexts, own: Floats | None = None) -> AllowedRows | None:
        """The legal rows in the log's terms, if there are any. `own` joins the pool."""
        if contexts == "any":
            return self._any
        pool = self._pool if own is None else np.vstack([self._pool, own])
        if not len(pool := pool[lengths(pool) <= self._any.max_length]):
            return None
        return replace(self._observed, pool=pool, max_length=float(lengths(pool).max()))

    def allowed(self, contexts: Contexts, own: Floats | None = None) -> AllowedRows | None:
        """As `raw`, in the model's terms."""
        raw, features = self.raw(contexts, own), self._features
        return raw and raw.in_features(self._contexts.shape[1], features.ridge, features.intercept)

    def as_logged(self, rows: Rows, contexts: Contexts, own: Floats | None = None) -> Rows:
        """A plan as a log would hold it, without the rounding that the features brought."""
        raw = self.raw(contexts, own)
        assert raw is not None
        return copies(raw.nearest(replace(rows, context=self._features.undo(rows.context))))

    def nearest_logged(self, wanted: Floats) -> Floats:
        """For each context, the nearest in the whole log."""
        distinct, which = np.unique(wanted, axis=0, return_inverse=True)
        best, places = np.full(len(distinct), -np.inf), np.zeros(len(distinct), np.int64)
        step = 1 + BLOCK // len(distinct)
        for start in range(0, len(self._contexts), step):
            block = self._contexts[start : start + step]
            nearness = distinct @ block.T - dots(block, block) / 2
            places = np.where(nearness.max(axis=1) > best, start + nearness.argmax(axis=1), places)
            best = np.maximum(best, nearness.max(axis=1))
        return self._contexts[places[which]]

    def _draw_pool(self, rng: np.random.Generator) -> Floats:
        legal = np.flatnonzero(self._lengths <= self._any.max_length)
        drawn = rng.choice(legal, min(DRAWN_ROWS, len(legal)), replace=False)
        longest = legal[np.argsort(self._lengths[legal])[-LONGEST_ROWS:]]
        contexts: Floats = self._contexts[np.concatenate([longest, drawn])]
        first: Ints = np.sort(np.unique(contexts, axis=0, return_index=True)[1])
        return contexts[first[:POOL]]


def _require_size(what: str, size: float) -> None:
    if size > LARGEST:
        raise InputError(
            f"The largest {what} is {size:.3g}, and the audit is accurate up to "
            f"{LARGEST:g}. Is a time or an id among the numbers?"
        )
