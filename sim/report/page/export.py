"""A page's charts and tables as files for a paper."""

import re
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from sim.core.errors import InputError
from sim.report.page.blocks import Block, Chart, Page, PageTable
from sim.report.page.latex import latex_table
from sim.report.page.plot import Plot, colours_for
from sim.report.tables import write_csv
from storage.files import drafting

INDEX = ".poisonsim-figures"
"""Lists the files that a report saved in the folder. Only those are ever replaced."""


def save_figures(page: Page, folder: Path) -> None:
    """Save each chart as PDF, each table as LaTeX, and the numbers of both as CSV."""
    from sim.report.page.pdf import write_pdf  # matplotlib is slow to import

    blocks = dict(_named(page.blocks))
    drawn = {name: ".pdf" if isinstance(one, Chart) else ".tex" for name, one in blocks.items()}
    _claim(folder, {name + suffix for name in blocks for suffix in (drawn[name], ".csv")})
    colours = colours_for(page.blocks)
    for name, block in blocks.items():
        with drafting(folder / f"{name}{drawn[name]}") as draft:
            if isinstance(block, Chart):
                write_pdf(Plot(block, colours), page.source, draft)
            else:
                draft.write_text(latex_table(block, page.source), encoding="utf-8")
        with (
            drafting(folder / f"{name}.csv") as draft,
            draft.open("w", encoding="utf-8", newline="") as out,
        ):
            write_csv(_numbers(block, page.source), out)


def _named(blocks: list[Block]) -> Iterator[tuple[str, Block]]:
    """Names made of a title's letters and digits, so that no title can point at another folder."""
    taken = set()
    for block in blocks:
        name = stem = "-".join(re.findall("[a-z0-9]+", block.title.lower()))[:60] or "figure"
        copies = 1
        while name in taken:
            copies += 1
            name = f"{stem}-{copies}"
        taken.add(name)
        yield name, block


def _claim(folder: Path, names: set[str]) -> None:
    index = folder / INDEX
    try:
        folder.mkdir(parents=True, exist_ok=True)
        own = set(index.read_text("utf-8", "replace").split()) if index.exists() else set()
    except OSError as error:
        raise InputError(f"Cannot use {folder} for figures: {error.strerror}.") from None
    for name in sorted(names - own):
        if (folder / name).exists():
            raise InputError(
                f"{folder / name} already exists, and no report saved it. Name another folder."
            )
    with drafting(index) as draft:
        draft.write_text("".join(f"{name}\n" for name in sorted(own | names)), encoding="utf-8")


def _numbers(block: Block, source: str) -> pa.Table:
    """The values behind a block, unrounded, with the ends of intervals in columns of their own."""
    keys = list(dict.fromkeys(key for record in block.records for key in record))
    names = {}
    if isinstance(block, PageTable):
        wanted = [
            name
            for key, column in block.columns.items()
            for name in (key, f"{key}_low", f"{key}_high", column.bound_if)
        ]
        keys = [key for key in dict.fromkeys(wanted) if key in keys]
    else:
        names = {"x": block.x.title, "y": block.y.title}
    columns = {names.get(key, key): [one.get(key) for one in block.records] for key in keys}
    return pa.table(columns | {"source": [source] * len(block.records)})
