"""Compiling hot loops with numba, and running them on several cores."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar, cast

import numba
from numba.extending import register_jitable

from sim.core.kernel_cache import KernelCache
from sim.core.machine import core_count

Function = TypeVar("Function", bound=Callable[..., object])
Result = TypeVar("Result")


OPTIONS = {
    "fastmath": {"reassoc", "contract"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}


def kernel(function: Function) -> Function:
    """Compile on first use, and keep the machine code in the user's cache."""
    return _cached(function, counts_references=True)


def bare_kernel(function: Function) -> Function:
    """A kernel that makes no arrays, and so need not count references to them.

    It compiles sooner, and threads do not queue for the count at every slice that they take.
    """
    return _cached(function, counts_references=False)


def subroutine(function: Function) -> Function:
    """A function that is compiled as part of the kernels that call it, and makes no arrays there.

    Called from Python, it runs as plain Python.
    """
    return cast(Function, register_jitable(_nrt=False, **OPTIONS)(function))


def _cached(function: Function, counts_references: bool) -> Function:
    compiled = numba.njit(nogil=True, _nrt=counts_references, **OPTIONS)(function)
    compiled._cache = KernelCache(function)
    return cast(Function, compiled)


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
