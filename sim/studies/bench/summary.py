"""What `sim bench` prints."""

from collections.abc import Sequence

from rich.cells import cell_len

from sim.report.page.blocks import cell
from sim.report.tables import printable
from sim.studies.bench.result import ALL, BenchResult
from sim.studies.bench.wording import (
    BASELINE_TERMS,
    HEADLINE,
    TERMS,
    cautions,
    figure,
    headline_rows,
    source,
    verdict,
)


def summary(result: BenchResult) -> str:
    headlines = [
        [str(cell(row, key, column)) for key, column in HEADLINE.items()]
        for row in headline_rows(result)
    ]
    terms = TERMS | BASELINE_TERMS
    parts = [
        [f"{source(result)}. Gain of {result.defense}, by condition and threat:"],
        _aligned(_gains(result)),
        _aligned([[column.title for column in HEADLINE.values()], *headlines]),
        [f"{name}: {text}" for name, text in terms.items()],
        [verdict(result), *cautions(result)],
    ]
    return "\n\n".join("\n".join(map(printable, lines)) for lines in parts)


def _gains(result: BenchResult) -> list[list[str]]:
    own = {(row["condition"], row["threat"]): row for row in result.rows(defense=result.defense)}
    conditions, threats = (
        sorted(dict.fromkeys(names), key=ALL.__eq__) for names in zip(*own, strict=True)
    )
    lines = [["", *threats, "floor of lead_0", "learning kept"]]
    for condition in conditions:
        gains = [figure(own.get((condition, threat), {}), "gain").value for threat in threats]
        floor = figure(own.get((condition, "lead_0"), {}), "floor").value
        lines.append([condition, *gains, floor, str(figure(own[condition, ALL], "learning_kept"))])
    return lines


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            text + " " * (width - cell_len(text)) for text, width in zip(row, widths, strict=True)
        ).rstrip()
        for row in rows
    ]
