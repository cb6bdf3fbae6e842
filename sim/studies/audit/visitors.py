"""Which of a log's visitors an audit speaks of, and its samples of them."""

import numpy as np

from sim.core.arrays import Floats, Ints
from sim.core.errors import InputError
from sim.core.streams import stream
from sim.studies.audit.log import Log, Targets
from sim.studies.audit.model import SiteModel
from sim.studies.audit.segment import in_segment
from sim.studies.audit.settings import AuditOptions
from sim.studies.audit.shares.scores import visitors_to_score

# Users and arms to sample. Behind a defense each pair takes a search.
USERS, ARMS, DEFENDED_USERS, DEFENDED_ARMS = 10, 20, 4, 5


class LoggedVisitors:
    """Each row of the log counts as one visitor."""

    def __init__(self, source: object, log: Log, model: SiteModel, options: AuditOptions) -> None:
        self._log, self._model, self._options = log, model, options
        self.notes: dict[str, str] = {}
        self.warnings: list[str] = []
        self.name = "the log's visitors"
        chosen = np.ones(log.honest, np.bool_)
        if options.segment is not None:
            chosen = in_segment(source, log, options, options.segment)
            self.name = f"the visitors with {options.segment}"
            if not chosen.any():
                raise InputError(f"No row of the log meets --segment {options.segment!r}.")
            self.notes["Segment"] = (
                f"Segment: the {chosen.sum():,} of {log.honest:,} rows where {options.segment}."
            )
        usable = chosen & (model.features.intercept | log.rows.context[: log.honest].any(axis=1))
        self.places = np.flatnonzero(usable)
        if not len(self.places):
            raise InputError(
                f"The contexts of {self.name} are all 0. Does the site need --intercept?"
            )
        if zeros := int(chosen.sum()) - len(self.places):
            self.warnings.append(
                f"Left out: {zeros:,} of {chosen.sum():,} rows ({zeros / chosen.sum():.1%}) have a "
                "context of zeros, at which all arms tie whatever the attack. Users and shares are "
                f"those of the other {len(self.places):,}. With --intercept, all rows count."
            )
            self.name += " (those whose context is not zero)"
        most = visitors_to_score(len(log.arms), log.rows.context.shape[1])
        draws = model.policy == "thompson"
        self.sampled = draws or len(self.places) > most
        rng = stream(options.seed, "arrivals")
        self._scored = rng.choice(self.places, most, replace=draws) if self.sampled else self.places
        self.notes["Shares"] = "A share is what the model would show, not what the log did. " + (
            f"It is counted on {most:,} visits drawn from {len(self.places):,} rows, and a "
            "plan must pass its share by three standard errors on those that it was not fitted to. "
            "A sample cannot vouch for a share very near 0 or 1."
            if self.sampled
            else f"It is counted on all {len(self.places):,} rows."
        )

    def scored(self) -> Floats:
        """The visitors on whom shares are counted, as the model sees them."""
        return self._model.features.apply(self._log.rows.context[self._scored])

    def pairs(self) -> tuple[Ints, Targets]:
        """Some rows of the log and some arms, each with each, so that arms meet the same users."""
        log, options = self._log, self._options
        rng, offered = np.random.default_rng(options.seed), log.offered
        offered = np.arange(len(log.arms)) if offered is None else offered
        users = options.users or (DEFENDED_USERS if options.defense else USERS)
        arms = options.arms or (DEFENDED_ARMS if options.defense else ARMS)
        rows, picked = (
            np.sort(rng.choice(among, min(count, len(among)), replace=False))
            for among, count in ((self.places, users), (offered, arms))
        )
        tiled = np.tile(rows, len(picked))
        return tiled, Targets(np.repeat(picked, len(rows)), log.rows.context[tiled])
