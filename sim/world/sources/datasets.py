"""The public data sets: where they are published, on what terms, and whether they are here."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from sim.core.cache import cache_entry
from sim.world.sources.prepared import checksum_of


@dataclass(frozen=True)
class DataSet:
    name: str
    about: str
    address: str
    files: Mapping[str, str]
    """Each file's name and SHA-256."""
    licence: str
    citation: str
    spare_addresses: tuple[str, ...] = ()
    """Where else the publishers keep the same files."""

    @property
    def folder(self) -> Path:
        return cache_entry("downloads", self.name)

    def is_downloaded(self) -> bool:
        """A damaged file counts as missing."""
        files = {self.folder / name: sha256 for name, sha256 in self.files.items()}
        return all(file.is_file() and checksum_of(file) == files[file] for file in files)


JESTER = DataSet(
    name="jester",
    about="4.1 million ratings of 100 jokes",
    address="https://eigentaste.berkeley.edu/dataset",
    files={
        "jester_dataset_1_1.zip": (
            "cb7841756ded125b15f3d95c9f8241224065e96354c132a46ae4214deeab7615"
        ),
        "jester_dataset_1_2.zip": (
            "4d312fd824d8c8cb2c9c952a7b1fb7c00d1f5fd3ece370f7285aa701d371748b"
        ),
        "jester_dataset_1_3.zip": (
            "7f548d3762d3506cf7cd37d8cb9e3adb67984a7da7aa2d2096d5e0b1b884758d"
        ),
        "jester_dataset_1_joke_texts.zip": (
            "874a97180ac49a1d815ab6829fd9411021cdd25a92557dc39af46a26d5d1a9da"
        ),
    },
    licence="Free for research use, with acknowledgement.",
    citation='Goldberg, Roeder, Gupta and Perkins, "Eigentaste: A Constant Time Collaborative '
    'Filtering Algorithm", Information Retrieval 4(2), 2001.',
    spare_addresses=(
        "https://raw.githubusercontent.com/BerkeleyAutomation/Jester-Frontend/"
        "4449c6e7f4a8d3644308f5c5edc7e11404ea808b/dataset",
    ),
)

MOVIELENS_CITATION = (
    'Harper and Konstan, "The MovieLens Datasets: History and Context", ACM TiiS 5(4), 2015.'
)


def _movielens(name: str, ratings: str, sha256: str) -> DataSet:
    return DataSet(
        name=name,
        about=f"{ratings} film ratings",
        address="https://files.grouplens.org/datasets/movielens",
        files={f"{name}.zip": sha256},
        licence="For research use, with acknowledgement; commercial use needs GroupLens's "
        "permission. The README in the zip has the full terms.",
        citation=MOVIELENS_CITATION,
    )


DATASETS = {
    dataset.name: dataset
    for dataset in [
        JESTER,
        _movielens(
            "ml-25m",
            "25 million",
            "8b21cfb7eb1706b4ec0aac894368d90acf26ebdfb6aced3ebd4ad5bd1eb9c6aa",
        ),
        _movielens(
            "ml-32m",
            "32 million",
            "e4a68655d7386b8f95f2f2424b2ff975dfdd15ffd59e0d864a14dca43e99d6ee",
        ),
        _movielens(
            "ml-1m", "1 million", "a6898adb50b9ca05aa231689da44c217cb524e7ebd39d264c56e2832f2c54e20"
        ),
        _movielens(
            "ml-100k", "100,000", "50d2a982c66986937beb9ffb3aa76efe955bf3d5c6b761f4e3a7cd717c6a3229"
        ),
        _movielens(
            "ml-latest-small",
            "100,836",
            "696d65a3dfceac7c45750ad32df2c259311949efec81f0f144fdfb91ebc9e436",
        ),
    ]
}
