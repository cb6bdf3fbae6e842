"""What every kind of table file offers: finding columns by name, and reading them."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from sim.core.arrays import Floats
from sim.core.errors import InputError
from sim.inputs.settings import spelled
from sim.inputs.tables.columns import NUMBER, BadCell, Column, Keys, Lists, Numbers, Text


@dataclass(frozen=True)
class Cells:
    count: int
    text: dict[str, Keys]
    numbers: dict[str, Floats]
    lists: dict[str, Floats]
    matrix: Floats


def plain(name: str) -> str:
    """The form in which `userId`, `user_id`, `User ID` and `user_id:token` are one name."""
    return re.sub(r"[\s_.-]|:(token|float)(_seq)?$", "", name).casefold()


class Table(ABC):
    name: str
    columns: Sequence[str]
    points_may_group = False
    """Whether the file comes from a place where 1.234 may mean 1234."""
    prefix = ""
    """What messages put before the name of a setting."""
    columns_setting = "columns"

    def where(self, row: int) -> str:
        """The file and the line of a row, counting rows from 0. It may read the file again."""
        return f"{self.name}, row {row + 1}"

    def skipped(self) -> list[str]:
        """After `read`, a sentence on the lines that were neither the header nor a row, if any."""
        return []

    @abstractmethod
    def batches(self, columns: Sequence[str]) -> Iterator[list[pa.Array]]:
        """These columns, some rows at a time. Only rows that are wholly empty are left out."""

    def matching(self, *names: str) -> list[str]:
        wanted = set(map(plain, names))
        return [column for column in self.columns if plain(column) in wanted]

    def find(self, *names: str) -> str | None:
        """The one column that goes by any of these names, in any letter case, if there is one."""
        found = self.matching(*names)
        if len(names) == 1 and found.count(names[0]) == 1:
            return names[0]
        if len(found) > 1:
            raise InputError(f"{self.name} has more than one {names[0]} column: {_listed(found)}.")
        return found[0] if found else None

    def require(self, *names: str, setting: str | None = None) -> str:
        """As `find`, but there must be one. `setting` is how the user can name another."""
        advice = f" Set {spelled(setting, self.prefix)} to one of them." if setting else ""
        try:
            if (column := self.find(*names)) is not None:
                return column
        except InputError as error:
            raise InputError(f"{error}{advice}") from None
        if any(re.match(NUMBER, column) for column in self.columns):
            advice = f" {self.header_advice()}"
        raise InputError(
            f"{self.name} has no {names[0]!r} column. "
            f"Its columns are {_listed(self.columns)}.{advice}"
        )

    def header_advice(self) -> str:
        setting = spelled(self.columns_setting, self.prefix)
        return f"If it has no header, set {setting} to the columns' names from left to right."

    def read(
        self,
        text: Sequence[str] = (),
        numbers: Sequence[str] = (),
        lists: Sequence[str] = (),
        may_be_blank: Collection[str] = (),
        matrix: Sequence[str] = (),
        others: Mapping[str, Column] | None = None,
    ) -> Cells:
        """Whole columns, by the names that `find`, `require` or `columns` gave.

        The `matrix` columns come back side by side. `others` go to the caller's own readers.
        """
        numbers, stacked = [*numbers, *matrix], bytearray()
        texts = {name: Text(name in may_be_blank) for name in text}
        scalars = {name: Numbers(name in may_be_blank, self.points_may_group) for name in numbers}
        vectors = {name: Lists() for name in lists}
        readers: list[tuple[str, Column]] = [*texts.items(), *scalars.items(), *vectors.items()]
        readers += (others or {}).items()
        count = 0
        try:
            for batch in self.batches([name for name, _ in readers]):
                for (name, reader), cells in zip(readers, batch, strict=True):  # noqa: B007
                    reader.add(cells, count)
                count += len(batch[0])
                if matrix:
                    stacked += np.array([scalars[name].take() for name in matrix]).T.tobytes()
            for name, reader in scalars.items():  # noqa: B007
                reader.check_notation()
        except BadCell as bad:
            raise InputError(f"{self.where(bad.row)}: {name} {bad.problem}.") from None
        if not count:
            raise InputError(f"{self.name} has a header but no rows.")
        return Cells(
            count,
            {name: reader.result() for name, reader in texts.items()},
            {name: reader.take() for name, reader in scalars.items()},
            {name: reader.result() for name, reader in vectors.items()},
            np.frombuffer(stacked).reshape(count, len(matrix)),
        )


def _listed(names: Sequence[str], most: int = 20) -> str:
    return ", ".join(repr(name[:40]) for name in names[:most]) + ", ..." * (len(names) > most)
