"""A log's column of times: dates, counts since 1970, or plain numbers such as a step."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sim.core.arrays import Floats
from sim.inputs.log.features import CLOCK

SECONDS_A_DAY = 86_400
KINDS = (pa.float64(), pa.timestamp("ns", "UTC"), pa.timestamp("ns"))


class Times:
    def __init__(self) -> None:
        self.unreadable_row: int | None = None
        self._parts: list[Floats] = []
        self._dated = False

    def add(self, cells: pa.Array, start: int) -> None:
        if self.unreadable_row is not None:
            return
        if (values := self._parse(cells)) is not None:
            self._parts.append(values)
            return
        good, bad = 0, len(cells)  # Arrow does not say where it failed, so bisect
        while bad - good > 1:
            middle = (good + bad) // 2
            good, bad = (good, middle) if self._parse(cells[:middle]) is None else (middle, bad)
        self.unreadable_row = start + good

    def result(self) -> tuple[Floats, bool]:
        """The times, and whether they are dates. Dates are given in days since 1970."""
        times = np.concatenate(self._parts)
        if self._dated:
            return times / (1e9 * SECONDS_A_DAY), True
        if times.min() < CLOCK / 10:
            return times, False
        # Dates from 1973 to 5138 tell seconds from milli-, micro- and nanoseconds by their size.
        per_second = 1000 ** (np.log10(times.min() / (CLOCK / 10)) // 3)
        return times / (per_second * SECONDS_A_DAY), True

    def _parse(self, cells: pa.Array) -> Floats | None:
        with suppress(pa.ArrowException):
            cells = pc.utf8_trim_whitespace(cells.cast(pa.string()))
            for kind in KINDS:
                with suppress(pa.ArrowInvalid):
                    cells[:1].cast(kind)  # a cast that fails is slow, so try one cell first
                    parsed, dated = cells.cast(kind), kind != pa.float64()
                    if self._parts and dated != self._dated:
                        return None
                    self._dated = dated
                    numbers = parsed.cast(pa.int64()) if dated else parsed
                    values: Floats = numbers.to_numpy(zero_copy_only=False).astype(np.float64)
                    return values if np.isfinite(values).all() else None
        return None
