"""One benchmark's result, as it is stored in JSON."""

import json
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ValidationError, field_validator

from sim.core.errors import InputError
from sim.studies.bench.entry import Entry
from sim.studies.bench.suite import CONDITIONS, THREATS, VERSION, Suite
from storage.files import drafting
from storage.query import Runs

Record = dict[str, Any]
ALL = "all"
BASELINE_ROWS = ("no defense", "constant weight", "frozen model", "idle attacker")


class BenchResult(BaseModel):
    defense: str
    suite: int
    quick: bool
    shift: int
    only: list[str]
    data: str = "generated"
    poisonsim: str
    code: str
    """Changes with any of poisonsim's code that a run uses, the attacker's included."""
    plugins: list[str]
    scores: list[Record]
    """The rows of `bench_scores`."""

    @field_validator("scores")
    @classmethod
    def _whole_rows(cls, rows: list[Record]) -> list[Record]:
        if not all(
            row.keys() >= {"defense", "condition", "threat", "gain", "flags"} for row in rows
        ):
            raise ValueError("a score lacks a column")
        return rows

    @classmethod
    def load(cls, file: Path) -> Self:
        try:
            return cls.model_validate_json(file.read_text(encoding="utf-8-sig"))
        except (ValidationError, UnicodeDecodeError):
            raise InputError(f"{file} is not a result of `sim bench`.") from None
        except OSError as error:
            raise InputError(f"Cannot read {file}: {error.strerror}.") from None

    def save(self, file: Path) -> None:
        # One score a line keeps the file short, and its changes readable.
        head = json.dumps(self.model_dump(exclude={"scores"}), indent=1).removesuffix("\n}")
        rows = ",\n".join(f"  {json.dumps(row)}" for row in self.scores)
        with drafting(file) as draft:
            draft.write_text(f'{head},\n "scores": [\n{rows}\n ]\n}}\n', encoding="utf-8")

    def rows(self, **wanted: str) -> list[Record]:
        return [row for row in self.scores if wanted.items() <= row.items()]

    @property
    def headlines(self) -> list[Record]:
        """The entry's overall row, and then each baseline's."""
        return self.rows(condition=ALL, threat=ALL)


def score(folder: Path, entry: Entry, suite: Suite, code: str) -> BenchResult:
    with Runs(folder) as runs:
        rows = runs.records("FROM bench_scores")
    order = [entry.label, *BASELINE_ROWS, ALL, *CONDITIONS, *THREATS]
    rows.sort(key=lambda row: [order.index(row[key]) for key in ("defense", "condition", "threat")])
    return BenchResult(
        defense=entry.label,
        suite=VERSION,
        quick=suite.quick,
        shift=suite.shift,
        only=list(suite.only),
        poisonsim=version("poisonsim"),
        code=code,
        plugins=entry.checksums,
        scores=[{key: _rounded(value) for key, value in row.items()} for row in rows],
    )


def _rounded(value: Any) -> Any:
    """Sums differ in their last digits with the order of the threads."""
    return float(f"{round(value, 9):.4g}") if isinstance(value, float) else value
