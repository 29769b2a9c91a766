"""What to write instead of the constructs and functions that cannot be compiled."""

from __future__ import annotations

import ast
from typing import Any

from ..errors import Unsupported
from ..source import is_foreign

_OUTSIDE = "a variable outside the function is not rolled back; keep it in the state, or return it"
_GENERATOR = "compiled code cannot use `yield`; return a list"
_IMPORT = "compiled code cannot use `import`; import at the top of the file"
_TRY = "compiled code cannot use `try`; check first, as with `in`, `get` or a pool's `free`"
_CONSTRUCTS = {
    ast.Global: _OUTSIDE,
    ast.Nonlocal: _OUTSIDE,
    ast.Try: _TRY,
    ast.TryStar: _TRY,
    ast.With: "compiled code cannot use `with`; put it around the call of the compiled function",
    ast.Yield: _GENERATOR,
    ast.YieldFrom: _GENERATOR,
    ast.Import: _IMPORT,
    ast.ImportFrom: _IMPORT,
    ast.ClassDef: "compiled code cannot use `class`; define it at the top of the file",
}
_ARGUMENTS = "; name the attribute in the code"
_FUNCTIONS = {
    "breakpoint": "; run with RETICK_JIT=0 to debug in the interpreter",
    "pdb.set_trace": "; run with RETICK_JIT=0 to debug in the interpreter",
    "float": "; floats differ between machines, so use Fixed",
    "str": "; only an f-string for `print` or an error can make text",
    "collections.deque": "; use a list, and an index of its first item",
    "collections.defaultdict": "; use a dict, with `get` or `setdefault`",
    "collections.Counter": "; use a dict, with `get`",
    "frozenset": "; use a set or a tuple",
    "getattr": _ARGUMENTS,
    "setattr": _ARGUMENTS,
    "super": "; call the base's method by its class",
    "pow": "; use **",
    "type": "; use isinstance",
    "hash": "; it differs between processes",
    "id": "; it differs between processes, so use a handle",
}
_MODULES = {
    "math": "; use retick's function, such as rt.sqrt",
    "random": "; draw from ctx.rng",
    "time": "; count with ctx.frame",
    "itertools": "; write the loops out",
    "numpy": "; use retick's arrays and functions",
}


def name_of(function: Any) -> str:
    name = getattr(function, "__qualname__", type(function).__name__).rpartition("<locals>.")[2]
    module = getattr(function, "__module__", None) or type(getattr(function, "__self__", None)).__module__
    in_library = is_foreign(function) or module == "random"
    return f"{module}.{name.removeprefix('Random.')}" if in_library and module != "builtins" else name


def of_construct(node: ast.AST) -> Unsupported:
    return Unsupported(
        _CONSTRUCTS.get(type(node), f"compiled code cannot use `{type(node).__name__.lower()}`")
    )


def of_call(function: Any) -> Unsupported:
    name = name_of(function)
    is_class = isinstance(function, type)
    advice = _FUNCTIONS.get(name) or _MODULES.get(name.partition(".")[0])
    if advice is None and is_class and not is_foreign(function):
        advice = "; use a plain named tuple, a dataclass or an rt.Record"
    advice = advice or "; do that in the interpreted function that calls this one"
    return Unsupported(f"compiled code cannot {'make a' if is_class else 'call'} {name}{advice}")
