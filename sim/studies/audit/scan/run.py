"""`sim.scan`: a weight for each row of a log, and what looks like poison."""

import json
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from sim.config.plugins import blaming
from sim.core.arrays import Floats
from sim.core.blas import one_blas_thread
from sim.core.errors import InputError
from sim.core.settings import check
from sim.studies.audit.model import SiteModel, load_defenses
from sim.studies.audit.options import ModelOptions
from sim.studies.audit.replay import Replay, periods_of
from sim.studies.audit.run_log import open_log
from sim.studies.audit.scan import wording
from sim.studies.audit.scan.findings import findings_of
from sim.studies.audit.scan.search import Search
from sim.studies.audit.scan.shortfalls import shortfalls

# Past this, squares overflow or lose the small features beside them.
LARGEST = 1e15


def scan(log: object, **options: Any) -> pa.Table:
    """Find what looks like poison: each of the log's rows gets `weight`, `suspect` and `finding`.

    The log is a path, an Arrow table, or a pandas or Polars frame. The options are those of
    `sim scan`, such as `alpha=0.5`. The table's `schema.metadata` holds `b"findings"` as JSON,
    `b"report"` with them in words, and `b"notes"` on what was read and assumed.
    """
    return Scan(log, check(ModelOptions, options)).run()


class Scan:
    def __init__(self, source: object, options: ModelOptions) -> None:
        self._defenses = defenses = load_defenses(options.defense)
        self.log = log = open_log(source, options)
        for what, values in (("context", log.rows.context), ("reward", log.rows.reward)):
            if (size := max(values.max(), -values.min())) > LARGEST:
                raise InputError(
                    f"A {what} holds a number of size {size:.3g}, and a scan takes up to "
                    f"{LARGEST:g}. Is a time or an id among the numbers?"
                )
        self.site = SiteModel.of(log, options)
        self.periods, timing = periods_of(log, self.site.period, by_clock=True)
        self.notes = [log.note, self.site.note, timing]
        with blaming(defenses):
            self._trainer = self.site.new_trainer(log, defenses) if defenses else None

    def run(self) -> pa.Table:
        log = self.log
        with one_blas_thread():  # the matrices are small, and threads could change the rounding
            places, features = [period.places for period in self.periods], self.site.features
            model = self.site.new_policy(log).model
            behind = partial(shortfalls, log.rows, places, model, features)
            weights, alarms = Search(log.rows, places, behind).run()
            findings = findings_of(alarms, weights, log, self.site, self.periods)
            numbers = np.zeros(len(weights), np.int64)
            for number, alarm in enumerate(alarms, 1):
                numbers[alarm.rows] = number
            suspect = numbers > 0
            report = [wording.findings_text(findings, len(weights))]
            if (kept := self._kept_by_defense()) is not None:
                name = " + ".join(defense.name for defense in self._defenses)
                report.append(wording.defense_text(name, kept, suspect))
                weights = weights * kept
        report.append(wording.scope_text(log, len(self.periods)))
        columns = {
            "log_row": np.arange(1, len(weights) + 1),
            "weight": weights,
            "suspect": suspect,
            "finding": pa.array(numbers, mask=~suspect),
        }
        metadata = {
            "notes": "\n".join(self.notes),
            "report": "\n\n".join(report),
            "findings": json.dumps([finding._asdict() for finding in findings]),
        }
        return pa.table(columns, metadata=metadata)

    def _kept_by_defense(self) -> Floats | None:
        """A row that a defense still holds back as the log ends weighs 0."""
        if self._trainer is None:
            return None
        replay = Replay(self.log, self._trainer, self.site.features)
        with blaming(self._defenses):
            for period in self.periods:
                replay.update(period)
        return np.nan_to_num(replay.weights)
