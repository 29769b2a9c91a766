"""From LLVM text to a function that Python can call. Nothing else in retick touches numba.

retick writes the LLVM itself, and numba's code generator optimises it for this processor. Nothing is
cached on disk, so no old code can run. The `jit` extra pins the versions of numba that are tested.
"""

import ctypes
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

from xxhash import xxh3_128_hexdigest

ENTRY = "@retick.entry"
_SIGNATURE = ctypes.PYFUNCTYPE(ctypes.c_int64, ctypes.c_int64)

# What Python cannot say. There is no 128-bit division: LLVM would call a library that is not there.
PRELUDE = """
declare {i64, i1} @llvm.sadd.with.overflow.i64(i64, i64)
declare {i64, i1} @llvm.ssub.with.overflow.i64(i64, i64)
declare {i64, i1} @llvm.smul.with.overflow.i64(i64, i64)
declare i64 @llvm.ctlz.i64(i64, i1)
declare i64 @llvm.expect.i64(i64, i64)
declare double @llvm.sqrt.f64(double)
declare void @llvm.memmove.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)

define internal i64 @high_product(i64 %a, i64 %b) {
  %x = zext i64 %a to i128
  %y = zext i64 %b to i128
  %product = mul i128 %x, %y
  %high = lshr i128 %product, 64
  %out = trunc i128 %high to i64
  ret i64 %out
}
define internal i64 @rough_root(i64 %value, i64 %scale) {
  %x = uitofp i64 %value to double
  %y = uitofp i64 %scale to double
  %product = fmul double %x, %y
  %root = call double @llvm.sqrt.f64(double %product)
  %out = fptosi double %root to i64
  ret i64 %out
}
define internal i64 @bit_length(i64 %value) {
  %zeros = call i64 @llvm.ctlz.i64(i64 %value, i1 false)
  %out = sub i64 64, %zeros
  ret i64 %out
}
define internal i64 @unsigned_below(i64 %a, i64 %b) {
  %less = icmp ult i64 %a, %b
  %out = zext i1 %less to i64
  ret i64 %out
}
define internal i64 @move_bytes(i64 %target, i64 %source, i64 %count) {
  %to = inttoptr i64 %target to ptr
  %from = inttoptr i64 %source to ptr
  call void @llvm.memmove.p0.p0.i64(ptr %to, ptr %from, i64 %count, i1 false)
  ret i64 0
}
define internal i64 @zero_bytes(i64 %target, i64 %count) {
  %to = inttoptr i64 %target to ptr
  call void @llvm.memset.p0.i64(ptr %to, i8 0, i64 %count, i1 false)
  ret i64 0
}
"""


@cache
def _backend() -> Any:
    """numba's code generator, its lock and LLVM's parser, or else why they are missing."""
    try:
        import numba  # noqa: F401
        from llvmlite import binding
        from numba.core.codegen import JITCPUCodegen
        from numba.core.compiler_lock import global_compiler_lock
    except ImportError as error:
        absent = isinstance(error, ModuleNotFoundError) and error.name == "numba"
        return "numba is not installed" if absent else f"numba cannot be imported ({error})"
    if binding.llvm_version_info < (20,):
        return "this numba is older than 0.62"
    return JITCPUCodegen("retick"), global_compiler_lock, binding.parse_assembly


def missing() -> str | None:
    """Why nothing can be compiled, if so."""
    backend = _backend()
    return backend if isinstance(backend, str) else None


@lru_cache(maxsize=64)
def build(text: str) -> Callable[[int], int]:
    """The entry function of a module. Its machine code lasts as long as the process."""
    codegen, lock, parse = _backend()
    name = f"retick_{xxh3_128_hexdigest(text.encode())}"
    with lock:
        library = codegen.create_library(name)
        module = parse(f"{library.create_ir_module(name)}\n{PRELUDE}\n{text.replace(ENTRY, '@' + name)}")
        module.verify()
        library.add_llvm_module(module)
        library.finalize()
        return _SIGNATURE(library.get_pointer_to_function(name))
