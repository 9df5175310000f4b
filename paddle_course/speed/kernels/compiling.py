"""How the kernels are compiled."""

from collections.abc import Callable
from contextlib import suppress

import numba

# No kernel assumes that values are finite: a NaN must reach the loss, which reports it.
_OPTIONS = {"fastmath": {"contract", "reassoc", "nsz", "arcp"}, "error_model": "numpy"}

jit_inline = numba.njit(inline="always", **_OPTIONS)
jit_private = numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False, **_OPTIONS)
"""For a function that only other kernels call. It cannot allocate, and so counts no references."""


def jit(function: Callable) -> Callable:
    """Compile at the first call, to code that releases the GIL and is cached on disk."""
    kernel = numba.njit(function, nogil=True, no_cfunc_wrapper=True, **_OPTIONS)
    with suppress(RuntimeError):  # no directory is writable, so each process compiles it again
        kernel.enable_caching()
    return kernel
