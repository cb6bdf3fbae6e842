"""Finding a public data set on this machine, and downloading it only if it is missing."""

from pathlib import Path

from sim.world.sources.datasets import DataSet


def fetch(dataset: DataSet) -> Path:
    """The folder that holds the data set's files."""
    if not dataset.is_downloaded():
        from sim.world.sources.download import download  # slow to import

        download(dataset)
    return dataset.folder
