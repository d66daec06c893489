"""How every kernel is compiled, and the array types that kernels pass around."""

import logging
import zlib
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, overload

import numba
import numpy as np
from numba.core import event
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Samples = NDArray[np.float32]
Integers = NDArray[np.int64]
Records = NDArray[np.void]

Function = TypeVar("Function", bound=Callable[..., Any])


@cache
def _stamp_of_all_kernels() -> int:
    sources = (file.read_bytes() for file in sorted(Path(__file__).parent.rglob("*.py")))
    return zlib.crc32(b"".join(source for source in sources if b"kernel" in source))


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(**options: Any) -> Callable[[Function], Function]: ...
def kernel(function: Function | None = None, /, **options: Any) -> Any:
    """Compile with Numba: cached on disk, and releasing the GIL so that capture and I/O go on."""
    if function is None:
        return partial(kernel, **options)
    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    try:
        compiled.enable_caching()
        # Numba stamps a kernel with its own file alone, though it holds the code of those that it calls.
        index = compiled._cache._cache_file
        index._source_stamp = (index._source_stamp, _stamp_of_all_kernels())
    except RuntimeError:  # No folder can be written.
        _notice.outlook = "to do it only once, set NUMBA_CACHE_DIR to a folder that can be written"
    return compiled


# For kernels that allocate nothing: counting references to their arrays would cost more than the arithmetic.
_UNCOUNTED = {"_nrt": False, "no_cfunc_wrapper": True}
entry_kernel = kernel(**_UNCOUNTED)
# Only other kernels can call these: with no entry from Python they compile faster.
inner_kernel = kernel(**_UNCOUNTED, forceinline=True, no_cpython_wrapper=True)
# For loops that should vectorise: sums may be reordered, and multiplications fused with additions.
vector_kernel = kernel(**_UNCOUNTED, forceinline=True, fastmath={"reassoc", "contract", "nsz"})


class _CompilationNotice(event.Listener):  # type: ignore[misc]
    """Explains the pause of a first start."""

    given, outlook = False, "later starts skip this"

    def on_start(self, _: Any) -> None:
        if not self.given:
            self.given = True
            logging.getLogger(__name__).info("compiling for this machine; %s", self.outlook)

    def on_end(self, _: Any) -> None:
        pass


_notice = _CompilationNotice()
event.register("numba:compile", _notice)
