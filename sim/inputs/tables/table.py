"""What every kind of table file offers: finding columns by name, and reading them."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa

from sim.core.arrays import Floats
from sim.core.errors import InputError
from sim.inputs.tables.columns import BadCell, Column, Keys, Lists, Numbers, Text


@dataclass(frozen=True)
class Cells:
    count: int
    text: dict[str, Keys]
    numbers: dict[str, Floats]
    lists: dict[str, Floats]


def plain(name: str) -> str:
    """The form in which `userId`, `user_id` and `User ID` are one name."""
    return re.sub(r"[\s_.-]", "", name).casefold()


class Table(ABC):
    name: str
    columns: Sequence[str]
    points_may_group = False
    """Whether the file comes from a place where 1.234 may mean 1234."""

    @abstractmethod
    def where(self, row: int) -> str:
        """The file and the line of a row, counting rows from 0. It may read the file again."""

    @abstractmethod
    def batches(self, columns: Sequence[str]) -> Iterator[list[pa.Array]]:
        """These columns, some rows at a time. Only rows that are wholly empty are left out."""

    def find(self, *names: str) -> str | None:
        """The one column that goes by any of these names, in any letter case, if there is one."""
        wanted = set(map(plain, names))
        found = [column for column in self.columns if plain(column) in wanted]
        if len(names) == 1 and found.count(names[0]) == 1:
            return names[0]
        if len(found) > 1:
            raise InputError(f"{self.name} has more than one {names[0]} column: {_listed(found)}.")
        return found[0] if found else None

    def require(self, *names: str) -> str:
        if (column := self.find(*names)) is None:
            raise InputError(
                f"{self.name} has no {names[0]!r} column. Its columns are {_listed(self.columns)}."
            )
        return column

    def read(
        self,
        text: Sequence[str] = (),
        numbers: Sequence[str] = (),
        lists: Sequence[str] = (),
        may_be_blank: Collection[str] = (),
    ) -> Cells:
        """Whole columns, by the names that `find`, `require` or `columns` gave."""
        texts = {name: Text() for name in text}
        scalars = {name: Numbers(name in may_be_blank, self.points_may_group) for name in numbers}
        vectors = {name: Lists() for name in lists}
        readers: list[tuple[str, Column]] = [*texts.items(), *scalars.items(), *vectors.items()]
        count = 0
        try:
            for batch in self.batches([name for name, _ in readers]):
                for (name, reader), cells in zip(readers, batch, strict=True):  # noqa: B007
                    reader.add(cells, count)
                count += len(batch[0])
            for name, reader in scalars.items():  # noqa: B007
                reader.check_notation()
        except BadCell as bad:
            raise InputError(f"{self.where(bad.row)}: {name} {bad.problem}.") from None
        if not count:
            raise InputError(f"{self.name} has a header but no rows.")
        return Cells(
            count,
            {name: reader.result() for name, reader in texts.items()},
            {name: reader.result() for name, reader in scalars.items()},
            {name: reader.result() for name, reader in vectors.items()},
        )


def _listed(names: Sequence[str], most: int = 20) -> str:
    return ", ".join(repr(name[:40]) for name in names[:most]) + ", ..." * (len(names) > most)
