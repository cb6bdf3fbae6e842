"""The few innermost loops that are written in LLVM's own language, through llvmlite.

numba cannot be made to keep a tile of sums in vector registers. The vectors here are generic, and
LLVM maps them to whatever the processor has. Only kernels can call these, and nothing is checked.
"""
