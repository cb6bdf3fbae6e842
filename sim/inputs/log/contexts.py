"""A table's contexts: lists or numeric columns, and then a 0 or 1 for each category."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from sim.core import limits
from sim.core.arrays import Floats
from sim.core.errors import InputError
from sim.inputs.ids import places_in_log
from sim.inputs.log import features
from sim.inputs.settings import LogSettings
from sim.inputs.tables import Cells, Table


@dataclass(frozen=True)
class ContextColumns:
    lists: Sequence[str] = ()
    """The column that holds a list in each row, if there is one."""
    numbers: Sequence[str] = ()
    categories: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Each one-hot column's values, in the order of their places in the context."""
    guessed: bool = False

    @classmethod
    def choose(cls, table: Table, taken: Sequence[str], settings: LogSettings) -> Self:
        """From the columns that are not `taken`. The categories' values are not yet known."""
        others = [name for name in table.columns if name not in taken]
        one_hot = features.named_features(table, others, settings.one_hot or ())
        lists, numbers, guessed = [], [], False
        if settings.features in (None, [], ["context"]) and (context := table.find("context")):
            lists = [context] * (context not in one_hot)
        elif settings.features:
            named = features.named_features(table, others, settings.features)
            numbers = [name for name in named if name not in one_hot]
            for name in features.word_columns(table, numbers):
                raise InputError(f"{table.name}: {name!r} holds words. {features.advice(table)}")
        elif settings.features is None or not one_hot:
            others = [name for name in others if name not in one_hot]
            numbers, categories = features.likely_features(table, others)
            one_hot, guessed = one_hot or categories, True
        if not (lists or numbers or one_hot):
            raise InputError(
                f"{table.name} has no 'context' column and no feature columns. "
                f"{features.advice(table)}"
            )
        _require_dimensions(table, len(numbers))
        return cls(lists, numbers, dict.fromkeys(one_hot, ()), guessed)

    @property
    def names(self) -> list[str]:
        return [*self.lists, *self.numbers, *self.categories]

    def with_values_of(self, cells: Cells) -> Self:
        """Sorted, so that the order of the rows is immaterial."""
        values = {name: sorted(cells.text[name].names) for name in self.categories}
        return replace(self, categories=values)

    def contexts(self, table: Table, cells: Cells) -> Floats:
        """`cells` holds the `lists`, the `numbers` as its matrix, and `categories` as text."""
        if self.guessed:
            features.refuse_counters(table, dict(zip(self.numbers, cells.matrix.T, strict=True)))
        numbers = cells.lists[self.lists[0]] if self.lists else cells.matrix
        start = numbers.shape[1]
        dim = start + sum(map(len, self.categories.values()))
        _require_dimensions(table, dim)
        if not self.categories:
            return numbers
        limits.require_memory(8 * cells.count * dim, f"The contexts of {table.name}")
        contexts = np.zeros((cells.count, dim))
        contexts[:, :start] = numbers
        for column, values in self.categories.items():
            places = places_in_log(table, cells.text[column], values, column)
            contexts[np.arange(cells.count), start + places] = 1
            start += len(values)
        return contexts


def _require_dimensions(table: Table, dim: int) -> None:
    if dim > limits.DIMENSIONS:
        raise InputError(
            f"{table.name} has {dim:,} dimensions; the limit is {limits.DIMENSIONS:,}."
        )
