"""How kernels that allocate nothing are compiled.

For them, counting references to their arrays would cost more than their arithmetic.
"""

from echoic.compiled import kernel

_UNCOUNTED = {"_nrt": False, "no_cfunc_wrapper": True}

entry_kernel = kernel(**_UNCOUNTED)
# Only other kernels can call these: with no entry from Python they compile faster.
inner_kernel = kernel(**_UNCOUNTED, forceinline=True, no_cpython_wrapper=True)
# For loops that should vectorise: sums may be reordered, and multiplications fused with additions.
vector_kernel = kernel(**_UNCOUNTED, forceinline=True, fastmath={"reassoc", "contract", "nsz"})
