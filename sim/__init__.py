"""Simulate data poisoning of LinUCB recommenders, and the defenses against it."""

from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

_storage = find_spec("storage")
_ours = Path(__file__).parents[1] / "storage" / "__init__.py"
if _storage and _storage.origin and Path(_storage.origin).resolve() != _ours.resolve():
    raise ImportError(
        f"{_storage.origin} hides poisonsim's own package named storage. Give yours another name."
    )

# Imported on first use, so that `sim --help` stays instant.
_PUBLIC = {
    "run": "sim.api",
    "query": "sim.api",
    "sweep": "sim.studies.sweep.run",
    "bench": "sim.studies.bench.run",
    "reproduce": "sim.studies.paper.reproduce",
    "audit": "sim.studies.audit.run",
    "scan": "sim.studies.audit.scan.run",
    "write_report": "sim.report.page.write",
    "InputError": "sim.core.errors",
    "LinUCB": "sim.linucb",
    "Rows": "sim.linucb",
    "Plan": "sim.attacks.base",
}
__all__ = list(_PUBLIC)


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'sim' has no attribute {name!r}")
    return resolve_name(f"{_PUBLIC[name]}:{name}")


def __dir__() -> list[str]:
    return __all__
