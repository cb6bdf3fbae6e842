"""Where downloads, prepared vectors and compiled code are kept."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder() -> Path:
    return Path(os.environ.get("POISONSIM_CACHE") or user_cache_path("poisonsim"))
