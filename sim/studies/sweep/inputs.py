"""The files and the code that a run depends on."""

import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from sim.config.checksums import digest
from sim.config.plugins import PLUGIN_KEYS, plugin_file
from sim.config.scenario_file import is_path

# Nothing that a run imports lives in these.
NOT_IN_A_RUN = ("cli", "report", "studies")


def with_files(value: Any, change: Callable[[str], str], key: str = "") -> Any:
    """A copy of some settings, with `change` applied to every file that they name."""
    if isinstance(value, dict):
        return {name: with_files(inner, change, name) for name, inner in value.items()}
    if isinstance(value, list):
        return [with_files(inner, change, key) for inner in value]
    if isinstance(value, str) and is_path(key):
        return change(value)
    if key in PLUGIN_KEYS and plugin_file(value):
        file, _, name = value.rpartition(":")
        return f"{change(file)}:{name}"
    return value


def product_stamp() -> str:
    """Changes with any of poisonsim's code that a run could use."""
    root = Path(__file__).parents[3]
    skipped = {root / "sim" / name for name in NOT_IN_A_RUN}
    files = [*(root / "sim").rglob("*.py"), *(root / "storage").rglob("*.py")]
    return _code_stamp(file for file in files if skipped.isdisjoint(file.parents))


def package_stamp(name: str) -> str:
    """Changes with the code of an imported module or package."""
    module = sys.modules[name]
    folders = module.__spec__ and module.__spec__.submodule_search_locations
    files = [file for folder in folders or () for file in Path(folder).rglob("*.py")]
    return _code_stamp(files or [Path(str(module.__file__))])


def _code_stamp(files: Iterable[Path]) -> str:
    # As text, so that line endings do not count; sorted, so that neither does the file system.
    return digest(sorted(file.read_text(encoding="latin-1") for file in files))
