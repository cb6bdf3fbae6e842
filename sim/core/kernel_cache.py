"""Machine code, kept between runs.

numba's own cache loads damaged files, misses edits to the kernels that a kernel calls, and needs
a folder that it can write. This takes its place, with one checked file for each compilation.
"""

import hashlib
import inspect
import pickle
import re
import sys
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps

from sim.core.cache import cache_entry
from sim.core.checked_file import read_checked, write_checked

SHARED_KERNELS = (Path(__file__).parent, Path(__file__).parents[1] / "linucb")
COMPILED_CODE = rb"@(kernel|bare_kernel|subroutine)|import register_jitable|from llvmlite"
VERSIONS = (version("poisonsim"), numba.__version__, llvmlite.__version__, sys.version)


class KernelCache(NullCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., object]) -> None:
        self._name = function.__name__
        self._identity = [
            function.__module__,
            function.__qualname__,
            [cell.cell_contents for cell in function.__closure__ or ()],
            _source_stamp(*SHARED_KERNELS, Path(inspect.getfile(function)).parent),
            VERSIONS,
        ]

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        content = read_checked(self._file(signature, context.codegen()))
        return CompileResult._rebuild(context, *pickle.loads(content)) if content else None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if not compiled.library.has_dynamic_globals:  # those are addresses in this process
            write_checked(self._file(signature, compiled.codegen), dumps(compiled._reduce()))

    def _file(self, signature: Any, codegen: Any) -> Path:
        processor = codegen.magic_tuple()  # machines that share a home folder may differ
        key = hashlib.sha256(repr([self._identity, signature, processor]).encode())
        return cache_entry("kernels", f"{self._name}-{key.hexdigest()[:32]}")


@cache
def _source_stamp(*folders: Path) -> str:
    sources = [file.read_bytes() for folder in folders for file in sorted(folder.rglob("*.py"))]
    compiled = [text for text in sources if re.search(COMPILED_CODE, text)]
    return hashlib.sha256(b"".join(compiled)).hexdigest()
