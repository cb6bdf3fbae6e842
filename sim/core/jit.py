"""Compiling hot loops with numba, and running them on several cores."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.extending import intrinsic

from sim.core.kernel_cache import KernelCache
from sim.core.machine import core_count

Function = TypeVar("Function", bound=Callable[..., object])
Result = TypeVar("Result")


def kernel(function: Function) -> Function:
    """Compile on first use, and keep the machine code in the user's cache."""
    options = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy"}
    compiled = numba.njit(nogil=True, **options)(function)
    compiled._cache = KernelCache(function)
    return cast(Function, compiled)


@intrinsic  # type: ignore[untyped-decorator]
def borrowed(_typing: Any, array: Any) -> Any:
    """A kernel's array argument without its reference count, which the caller holds anyway.

    Every slice would otherwise change that count atomically, and threads would queue for it.
    """

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        view = context.make_array(array)(context, builder, values[0])
        view.meminfo = view.meminfo.type(None)
        return view._getvalue()

    return array(array), generate


def thread_count() -> int:
    """The cores that this process may use, or POISONSIM_THREADS."""
    wanted = os.environ.get("POISONSIM_THREADS", "")
    if wanted.isdecimal() and int(wanted):
        return int(wanted)
    return min(core_count(), int(numba.config.NUMBA_NUM_THREADS))


def in_parts(work: Callable[[int], Result], parts: int) -> list[Result]:
    """`work(0)` to `work(parts - 1)`, at once where there are cores for it."""
    if parts == 1 or thread_count() == 1:
        return [work(part) for part in range(parts)]
    results, waiting = {}, iter(range(parts))

    def take_parts() -> None:
        for part in waiting:
            results[part] = work(part)

    # This thread works too, and never waits for a helper that has not begun.
    pool = _pool(os.getpid(), thread_count() - 1)
    helpers = [pool.submit(take_parts) for _ in range(min(parts, thread_count()) - 1)]
    try:
        take_parts()
    finally:
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    return [results[part] for part in range(parts)]


@cache
def _pool(_process: int, threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads)
