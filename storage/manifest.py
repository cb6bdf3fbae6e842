"""manifest.json: what a run is, and how far it has come."""

import json
import logging
import os
import sys
from pathlib import Path
from typing import Any

from storage.errors import InputError
from storage.files import replacing
from storage.schemas import FORMAT_VERSION

MANIFEST = "manifest.json"
DRAFTS = f".{MANIFEST}*.tmp"
LOCK = ".lock"
REQUIRED = {"run_id": str, "status": str, "last_day": int, "files": dict}


def write_manifest(folder: Path, manifest: dict[str, Any]) -> None:
    with replacing(folder / MANIFEST) as draft:
        draft.write_text(json.dumps(manifest, indent=1, ensure_ascii=True), encoding="utf-8")


def read_manifest(folder: Path) -> dict[str, Any]:
    """The manifest, with the true status: a run whose process is gone was interrupted."""
    manifest = _parse(folder / MANIFEST)
    if manifest["status"] == "running" and not _locked(folder):
        manifest = _parse(folder / MANIFEST)  # it may have just finished
        if manifest["status"] == "running":
            manifest["status"] = "interrupted"
    return manifest


def find_runs(root: Path) -> list[Path]:
    """Every run folder at or below `root`, except in hidden folders: those hold unfinished work.

    Links are followed, and a folder that is reached twice counts once.
    """
    if not root.is_dir():
        raise InputError(f"{root} is not a folder." if root.exists() else f"{root} does not exist.")
    runs, tops, seen = [], [root], set(root.resolve().parents)
    for top in tops:  # links join the end, so that a run is found by its own name first
        for name, below, files in os.walk(top, onerror=_report_skipped):
            folder = Path(name)
            if (real := folder.resolve()) in seen:
                below.clear()
                continue
            seen.add(real)
            below[:] = sorted(name for name in below if not name.startswith("."))
            if MANIFEST in files and _is_ours(folder, files):
                runs.append(folder)
            entries = (folder / name for name in below + files if not name.startswith("."))
            tops += [entry for entry in entries if entry.is_symlink() and not entry.is_file()]
    return runs


def _report_skipped(error: OSError) -> None:
    logging.getLogger("poisonsim").warning("Skipped %r: %s.", error.filename, error.strerror)


def _is_ours(folder: Path, files: list[str]) -> bool:
    # Other programs write a manifest.json too.
    return "log.jsonl" in files or b'"format_version"' in (folder / MANIFEST).read_bytes()


def _parse(file: Path) -> dict[str, Any]:
    class ManifestTable(dict[str, Any]):
        def __missing__(self, key: str) -> Any:
            raise InputError(f"{file} is damaged: it lacks {key!r}. Move its folder away.")

    try:
        manifest: dict[str, Any] = json.loads(file.read_bytes(), object_hook=ManifestTable)
        newer = manifest["format_version"] > FORMAT_VERSION
        sound = newer or _is_sound(manifest)
    except (ValueError, TypeError, RecursionError):
        sound = False
    if not sound:
        raise InputError(f"{file} is damaged. Move its folder away to query the other runs.")
    if newer:
        raise InputError(
            f"{file.parent} has format version {manifest['format_version']}, and this release "
            f"reads up to {FORMAT_VERSION}. Upgrade poisonsim."
        )
    return manifest


def _is_sound(manifest: dict[str, Any]) -> bool:
    return (
        all(isinstance(manifest[key], kind) for key, kind in REQUIRED.items())
        and manifest["status"] in ("running", "complete", "interrupted", "failed")
        and all(type(count) is int and 0 <= count < 10**7 for count in manifest["files"].values())
    )


def _locked(folder: Path) -> bool:
    try:
        with (folder / LOCK).open("rb") as file:
            if sys.platform == "win32":
                from filelock import FileLock

                with FileLock(file.name, timeout=0.1):  # time for another reader to let go
                    return False
            import fcntl

            # The writer's FileLock is an flock. Trying it this way needs no right to write.
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            return False
    except FileNotFoundError:
        return False
    except OSError:  # held, or not ours to try: the manifest's word stands
        return True
