"""The ticks of an axis, and where a value lies on it."""

import math
from collections.abc import Sequence

from sim.report.page.blocks import Scale, text


class Axis:
    def __init__(self, scale: Scale, values: Sequence[float], steps: int = 6) -> None:
        """An axis that holds the values in about that many steps at most."""
        self.scale = scale
        low, high = min(values), max(values)
        if scale.log:
            first = math.floor(math.log10(max(low, 1)))
            last = max(first + 1, math.ceil(math.log10(max(high, 1))))
            powers = range(first, last + 1, math.ceil((last - first) / (steps + 1)))
            self.low, self.high = 10.0**first, 10.0**last
            between = (1, 2, 5) if 3 * (last - first) <= steps else (1,)
            ticks = (n * 10.0**power for power in powers for n in between)
            self.ticks = [tick for tick in ticks if tick <= self.high]
            return
        low, high = (min(low, 0), max(high, 0)) if scale.from_zero else (low, high)
        if high - low < 1e-9:
            high = low + 1
        high = max(high, low + abs(low) / 1000)  # or the ticks would all read alike
        unit = 10.0 ** math.floor(math.log10((high - low) / steps))
        step = next(unit * n for n in (1, 2, 5, 10, 20) if unit * n * steps >= high - low)
        # A mark may hang a little outside, rather than cost a whole step.
        first, last = math.floor(low / step + 0.05), math.ceil(high / step - 0.05)
        self.ticks = [step * count for count in range(first, last + 1)]
        self.low, self.high = self.ticks[0], self.ticks[-1]

    def fit_whole_numbers(self, low: float, high: float) -> None:
        spare = (high - low) / 40 or 0.5  # so that no mark hides under the other axis
        self.low, self.high = low - spare, high + spare
        whole = [tick for tick in self.ticks if low <= tick <= high and tick % 1 == 0]
        self.ticks = whole if len(whole) > 1 else sorted({low, high})

    def clip(self, value: float) -> float:
        return min(max(value, self.low), self.high)

    def at(self, value: float) -> float:
        """How far along the value lies, in percent. On a log axis, 0 is drawn at the low end."""
        if self.scale.log:
            return 100 * math.log(max(value, self.low) / self.low, self.high / self.low)
        return 100 * (value - self.low) / (self.high - self.low)

    def label(self, tick: float) -> str:
        number, sign = (100 * tick, "%") if self.scale.percent else (tick, "")
        for size, letter in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
            if abs(number) >= size:
                return f"{number / size:g}{letter}{sign}"
        return f"{number:zg}{sign}"

    def describe(self, value: float) -> str:
        return f"{text(100 * value, 'size')}%" if self.scale.percent else text(value, "size")
