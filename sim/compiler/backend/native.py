"""From LLVM text to a function that Python can call. Nothing else in retick touches llvmlite."""

import ctypes
from collections.abc import Callable
from functools import cache
from typing import Any

from xxhash import xxh3_128_hexdigest

ENTRY = "@retick_entry"
_OLDEST_LLVM = 20
_SPEED_LEVEL = 3
_SIGNATURE = ctypes.PYFUNCTYPE(ctypes.c_int64, ctypes.c_int64)

# What Python cannot say. There is no 128-bit division: LLVM would call a library that is not there.
PRELUDE = """
declare {i64, i1} @llvm.sadd.with.overflow.i64(i64, i64)
declare {i64, i1} @llvm.ssub.with.overflow.i64(i64, i64)
declare {i64, i1} @llvm.smul.with.overflow.i64(i64, i64)
declare i64 @llvm.ctlz.i64(i64, i1)
declare i64 @llvm.cttz.i64(i64, i1)
declare i64 @llvm.expect.i64(i64, i64)
declare ptr @llvm.stacksave.p0()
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
define internal i64 @lowest_bit(i64 %value) {
  %out = call i64 @llvm.cttz.i64(i64 %value, i1 true)
  ret i64 %out
}
define internal i64 @close_of_eight(i64 %address, i64 %point, i64 %square) alwaysinline {
  %from = inttoptr i64 %address to ptr
  %theirs = load <16 x i16>, ptr %from, align 1
  %point32 = trunc i64 %point to i32
  %point1 = insertelement <8 x i32> poison, i32 %point32, i64 0
  %point8 = shufflevector <8 x i32> %point1, <8 x i32> poison, <8 x i32> zeroinitializer
  %ours = bitcast <8 x i32> %point8 to <16 x i16>
  %gaps = sub <16 x i16> %theirs, %ours
  %wide = sext <16 x i16> %gaps to <16 x i32>
  %squares = mul <16 x i32> %wide, %wide
  %across = shufflevector <16 x i32> %squares, <16 x i32> poison,
    <8 x i32> <i32 0, i32 2, i32 4, i32 6, i32 8, i32 10, i32 12, i32 14>
  %down = shufflevector <16 x i32> %squares, <16 x i32> poison,
    <8 x i32> <i32 1, i32 3, i32 5, i32 7, i32 9, i32 11, i32 13, i32 15>
  %sums = add <8 x i32> %across, %down
  %square32 = trunc i64 %square to i32
  %square1 = insertelement <8 x i32> poison, i32 %square32, i64 0
  %square8 = shufflevector <8 x i32> %square1, <8 x i32> poison, <8 x i32> zeroinitializer
  %close = icmp slt <8 x i32> %sums, %square8
  %bits = bitcast <8 x i1> %close to i8
  %out = zext i8 %bits to i64
  ret i64 %out
}
define internal i64 @unsigned_below(i64 %a, i64 %b) {
  %less = icmp ult i64 %a, %b
  %out = zext i1 %less to i64
  ret i64 %out
}
define internal i64 @unsigned_divide(i64 %a, i64 %b) {
  %out = udiv i64 %a, %b
  ret i64 %out
}
define internal i64 @stack_place() alwaysinline {
  %top = call ptr @llvm.stacksave.p0()
  %out = ptrtoint ptr %top to i64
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
define internal void @note_site(i64 %workspace, i64 %site, i64 %room) noinline cold {
  %trail = inttoptr i64 %workspace to ptr
  %count = load i64, ptr %trail
  %next = add i64 %count, 1
  %full = icmp sge i64 %count, %room
  %kept = select i1 %full, i64 %count, i64 %next
  %place = getelementptr i64, ptr %trail, i64 %next
  store i64 %site, ptr %place
  store i64 %kept, ptr %trail
  ret void
}
; The same address, but no load from it can be moved above this call.
define internal i64 @published(i64 %address) noinline optnone {
  ret i64 %address
}
"""


_loaded: dict[str, tuple[Any, Callable[[int], int]]] = {}  # by key: what owns the code, and its entry


@cache
def missing() -> str | None:
    """Why nothing can be compiled, if so."""
    try:
        from llvmlite import binding
    except (ImportError, OSError) as error:
        absent = isinstance(error, ModuleNotFoundError) and error.name == "llvmlite"
        return "llvmlite is not installed" if absent else f"llvmlite cannot be imported ({error})"
    if binding.llvm_version_info < (_OLDEST_LLVM,):
        return "this llvmlite is older than 0.45"
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    return None


@cache
def _processor() -> tuple[str, str, str]:
    """The platform, the name of this processor, and its features."""
    from llvmlite import binding

    return (
        binding.get_process_triple(),
        binding.get_host_cpu_name(),
        binding.get_host_cpu_features().flatten(),
    )


def _target_machine() -> Any:
    from llvmlite import binding

    triple, name, features = _processor()
    target = binding.Target.from_triple(triple)
    return target.create_target_machine(name, features, _SPEED_LEVEL, jit=True)


def _object_code(text: str) -> bytes:
    """Optimise a module for this processor."""
    from llvmlite import binding

    machine = _target_machine()
    module = binding.parse_assembly(
        f'target triple = "{machine.triple}"\ntarget datalayout = "{machine.target_data}"\n{text}'
    )
    module.verify()
    passes = binding.create_pass_builder(machine, binding.create_pipeline_tuning_options(_SPEED_LEVEL))
    passes.getModulePassManager().run(module, passes)
    code: bytes = machine.emit_object(module)
    return code


def _load(code: bytes) -> tuple[Any, Callable[[int], int]]:
    from llvmlite import binding

    owner = binding.create_mcjit_compiler(binding.parse_assembly(""), _target_machine())
    owner.add_object_file(binding.ObjectFileRef.from_data(code))
    owner.finalize_object()
    return owner, _SIGNATURE(owner.get_function_address(ENTRY.removeprefix("@")))


def address_of_entry(code: Any) -> int:
    """Where the function that `build` gave starts."""
    return ctypes.cast(code, ctypes.c_void_p).value or 0


def build(text: str) -> Callable[[int], int]:
    """The entry function of a module. Its machine code lasts as long as the process."""
    import llvmlite
    from llvmlite import binding

    from . import cache as disk

    reason = missing()
    assert reason is None, reason
    text = f"{PRELUDE}\n{text}"
    maker = llvmlite.__version__, binding.llvm_version_info, _SPEED_LEVEL, _processor()
    key = xxh3_128_hexdigest(f"{maker}\n{text}".encode())
    if key not in _loaded:
        code = disk.read(key)
        if code is None:
            code = _object_code(text)
            disk.write(key, code)
        _loaded.setdefault(key, _load(code))
    return _loaded[key][1]
