"""How every kernel is compiled, and the array types that kernels pass around."""

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import partial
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


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(**options: Any) -> Callable[[Function], Function]: ...
def kernel(function: Function | None = None, /, **options: Any) -> Any:
    """Compile with Numba: cached on disk, and releasing the GIL so that capture and I/O go on."""
    if function is None:
        return partial(kernel, **options)
    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    with suppress(RuntimeError):  # No folder can be written, so every start compiles.
        compiled.enable_caching()
    return compiled


class _CompilationNotice(event.Listener):  # type: ignore[misc]
    """Explains the pause of a first start."""

    given = False

    def on_start(self, _: Any) -> None:
        if not self.given:
            self.given = True
            logging.getLogger(__name__).info("compiling for this machine; later starts skip this")

    def on_end(self, _: Any) -> None:
        pass


event.register("numba:compile", _CompilationNotice())
