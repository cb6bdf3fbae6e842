"""JokeRec: the most rated Jester jokes, and the users who rated them all."""

import html
import io
import re
import textwrap
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from sim.core.arrays import Floats, lengths
from sim.core.errors import InputError
from sim.core.settings import UserPath
from sim.world.factorisation.factors import mean_reward_note, unit_factors
from sim.world.source import Dim, Source, require_file
from sim.world.sources.archive import members, open_zip
from sim.world.sources.datasets import JESTER
from sim.world.sources.fetch import fetch
from sim.world.sources.prepared import prepared
from sim.world.vectors import Vectors

JOKES = 100
NOT_RATED = 99
TOP_RATING = 10
TEXTS = "jester_dataset_1_joke_texts.zip"
LABEL_WIDTH = 60


class Jester(Source):
    """Real ratings of jokes, downloaded on first use unless `path` names their folder."""

    path: UserPath | None = None
    jokes: Annotated[int, Field(ge=1, le=JOKES)] = 40
    dim: Dim = 35

    @model_validator(mode="after")
    def _dim_fits(self) -> Self:
        if self.dim > self.jokes:
            raise ValueError(
                f"dim cannot be {self.dim}, as {self.jokes} jokes span at most {self.jokes}"
            )
        return self

    def shape_hint(self) -> tuple[int, int]:
        return self.jokes, self.dim

    def load(self) -> Vectors:
        folder = require_file(self.path) if self.path else fetch(JESTER)
        if not folder.is_dir():
            raise InputError(f"{folder} is a file. Name the folder that holds the Jester files.")
        parts = [_find_part(folder, number) for number in (1, 2, 3)]
        texts = [folder / TEXTS] if (folder / TEXTS).is_file() else []
        settings = self.model_dump(include={"source", "jokes", "dim"})
        vectors = prepared(parts + texts, settings, lambda: self._build(parts, texts))
        assert vectors.ratings is not None
        simulated = vectors.users.mean(axis=0) @ vectors.arms.mean(axis=0)
        comparison = mean_reward_note(simulated, vectors.ratings.mean())
        return replace(vectors, notes=[*vectors.notes[:-1], comparison, vectors.notes[-1]])

    def _build(self, parts: list[Path], texts: list[Path]) -> Vectors:
        everything = np.vstack([_read_part(part) for part in parts])
        rated = everything != NOT_RATED
        jokes = np.sort(np.argsort(-rated.sum(axis=0), kind="stable")[: self.jokes])
        complete = rated[:, jokes].all(axis=1)
        # Someone who gave every joke a 0 has no direction.
        users = np.flatnonzero(complete & (lengths(everything[:, jokes]) > 0))
        ratings = everything[np.ix_(users, jokes)] / TOP_RATING
        if len(users) < self.dim:
            raise InputError(
                f"Only {len(users)} users rated all {self.jokes} jokes. Lower world.jokes or dim."
            )
        left, singular, right = np.linalg.svd(ratings, full_matrices=False)
        contexts, arms = unit_factors(left, singular[: self.dim], right.T)
        openings = _openings(texts[0]) if texts else {}
        return Vectors(
            name="jester",
            checksum="",
            users=contexts,
            arms=arms,
            labels=[openings.get(joke + 1, f"joke {joke + 1}") for joke in jokes],
            user_keys=(users + 1).astype(str).tolist(),
            arm_keys=(jokes + 1).astype(str).tolist(),
            ratings=ratings,
            notes=[
                f"Kept the {self.jokes} most rated jokes and the {len(users):,} of "
                f"{len(everything):,} users who rated them all.",
                f"Jester data: {JESTER.citation}",
            ],
        )


def _find_part(folder: Path, number: int) -> Path:
    zipped, sheet = f"jester_dataset_1_{number}.zip", f"jester-data-{number}.xls"
    for path in (folder / zipped, folder / sheet, folder / Path(zipped).stem / sheet):
        if path.is_file():
            return require_file(path)
    raise InputError(f"{folder} holds neither {zipped} nor {sheet}. Get {JESTER.address}/{zipped}")


def _read_part(path: Path) -> Floats:
    from python_calamine import CalamineError, CalamineWorkbook

    if path.suffix == ".zip":
        with open_zip(path) as archive:
            sheets = [member for member in members(archive) if member.suffix == ".xls"]
            if len(sheets) != 1:
                raise InputError(f"{path} should hold one .xls file, and holds {len(sheets)}.")
            content = archive.read(str(sheets[0]))
    else:
        content = path.read_bytes()
    expected = f"rows of a count and {JOKES} ratings from -10 to 10, or 99 for none"
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheet = book.get_sheet_by_index(0, load_merged_cells=False)
        ratings = np.array(sheet.to_python(), dtype=np.float64, ndmin=2)[:, 1:]
    except (CalamineError, ValueError, TypeError) as error:
        raise InputError(f"{path} is not a Jester sheet with {expected} ({error}).") from None
    valid = (np.abs(ratings) <= TOP_RATING) | (ratings == NOT_RATED)
    if ratings.shape[1] != JOKES or not valid.all():
        raise InputError(f"{path}, row {np.argmin(valid.all(axis=1)) + 1}: expected {expected}.")
    return ratings


def _openings(path: Path) -> dict[int, str]:
    """The first words of each joke, by its number."""
    openings = {}
    with open_zip(path) as archive:
        for member in members(archive):
            if number := re.fullmatch(r"init(\d+)\.html", member.name):
                page = archive.read(str(member)).decode(errors="replace")
                joke = page.partition("<!--begin of joke -->")[2].partition("<!--end of joke")[0]
                words = html.unescape(re.sub(r"<[^>]*>", " ", joke))
                openings[int(number[1])] = textwrap.shorten(words, LABEL_WIDTH, placeholder="...")
    return openings
