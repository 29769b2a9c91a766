"""Calling a function that has source.

It is compiled once for the types of its arguments, and LLVM decides whether to inline it. Its body is
translated in place only where it shares registers with its caller, as a lambda or a generator does.
"""

from __future__ import annotations

import ast
import inspect
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from types import FunctionType
from typing import Any

from ..backend.ir import Dead, Part, Word, shown
from ..backend.memory import STACK_START
from ..errors import Unsupported
from ..lowering.emitter import Join
from ..lowering.program import Routine
from ..runtime import unchecked, wide
from ..source import Definition, definition, is_ours, names
from ..types import values as t
from ..types.unify import general, unify
from ..types.values import Value
from .refusals import name_of
from .scopes import Frontend, LocalFunction, Scope

MAX_INSTRUCTIONS = 400_000
MAX_DEPTH = 1000  # of calls: the interpreter's default, so that whatever runs there runs compiled
_MAX_STACK_BYTES = 1 << 20
_LARGE = 1 << 15  # a product of such constants may pass 64 bits on the way to a result
_MAX_NESTED_COPIES = 6  # of one function, inside each other, each for other types or lambdas
_SMALL = 150  # instructions, most of them checks that cost nothing where they pass
_SMALL_IN_A_LOOP = 300  # a helper for one row, whose call would cost as much as its work
_RARE = wide.scaled_ratio, unchecked.grow_list
Variables = dict[str, Value]


def _bound(
    node: Definition, defaults: Variables, given: Sequence[Value], keywords: Variables, name: str
) -> Variables:
    spec = node.args
    kinds = inspect.Parameter
    if spec.kwarg:
        raise Unsupported(f"{name}: compiled code cannot take **{spec.kwarg.arg}; name the parameters")
    positional = [parameter.arg for parameter in (*spec.posonlyargs, *spec.args)]
    if len(given) == len(positional) and not (keywords or spec.vararg or spec.kwonlyargs):
        return dict(zip(positional, given, strict=True))
    groups = (
        (spec.posonlyargs, kinds.POSITIONAL_ONLY),
        (spec.args, kinds.POSITIONAL_OR_KEYWORD),
        ([spec.vararg] if spec.vararg else [], kinds.VAR_POSITIONAL),
        (spec.kwonlyargs, kinds.KEYWORD_ONLY),
    )
    parameters = [
        kinds(a.arg, kind, default=defaults.get(a.arg, kinds.empty)) for group, kind in groups for a in group
    ]
    try:
        bound = inspect.Signature(parameters).bind(*given, **keywords)
    except TypeError as error:
        raise Unsupported(f"{name}: {error}") from None
    bound.apply_defaults()
    return {key: t.struct(tuple, v) if isinstance(v, tuple) else v for key, v in bound.arguments.items()}


def _check_nesting(f: Frontend, node: Definition, name: str) -> None:
    if f.program.active.count(node) >= _MAX_NESTED_COPIES:
        raise Unsupported(
            f"{name} calls itself; for that it must be defined at the top of a file, "
            "keep the types of its arguments, and take no lambda or generator"
        )
    if f.size > MAX_INSTRUCTIONS:
        raise Unsupported("this is too much code to compile as one function; split it into several")


def _in_place(f: Frontend, scope: Scope, variables: Variables) -> Value:
    node = scope.node
    _check_nesting(f, node, getattr(node, "name", "a lambda"))
    scope.locals = frozenset((*variables, *names(node, ast.Store)))
    scope.variables = dict(variables)
    scope.returns = returns = Join(f, variables=False)
    f.program.active.append(node)
    try:
        with suppress(Dead), f.entered(scope):
            if isinstance(node, ast.Lambda):
                returns.arrive(f.evaluate(node.body))
            else:
                f.run(node.body)
                returns.arrive()
    finally:
        f.program.active.pop()
    scope.open = False
    return returns.land()


def call_local(
    f: Frontend, function: LocalFunction, arguments: Sequence[Value], keywords: Variables
) -> Value:
    variables = _bound(function.node, function.defaults, arguments, keywords, "function")
    return _in_place(f, Scope(function.parent.function, function.node, function.parent), variables)


def _source(f: Frontend, function: FunctionType) -> tuple[Definition, Variables]:
    """A function's syntax tree and its defaults."""
    if function not in f.program.definitions:
        node = definition(function)
        positional = [parameter.arg for parameter in (*node.args.posonlyargs, *node.args.args)]
        defaults = dict(zip(positional[::-1], (function.__defaults__ or ())[::-1], strict=False))
        defaults |= function.__kwdefaults__ or {}
        if not is_ours(function):
            for name in ("__code__", "__defaults__", "__kwdefaults__") if defaults else ("__code__",):
                f.program.assumptions.attribute(function, name)
        f.program.definitions[function] = node, {name: t.const(value) for name, value in defaults.items()}
    found: tuple[Definition, Variables] = f.program.definitions[function]
    return found


@lru_cache(maxsize=4096)
def _shifted_names(node: Definition) -> frozenset[str]:
    """The variables in shifts and powers. As constants, they may pass 64 bits on the way to a result."""
    growing = (
        n for n in ast.walk(node) if isinstance(n, ast.BinOp) and isinstance(n.op, ast.LShift | ast.Pow)
    )
    return frozenset(name for operation in growing for name in names(operation, ast.Load))


def _is_large(kind: t.Type) -> bool:
    return isinstance(kind, t.Const) and isinstance(kind.obj, int) and abs(kind.obj) >= _LARGE


def _parameter_types(
    function: FunctionType, node: Definition, variables: Variables, recurs: bool
) -> list[t.Type]:
    """Constant numbers become run-time values, so that one copy of the function serves many calls."""
    kept = {name for name, value in variables.items() if value.type.cls is bool}
    if not recurs and not is_ours(function):
        all_constant = not any(value.parts for value in variables.values())
        kept |= set(variables) if all_constant else _shifted_names(node)
        kept |= {name for name, value in variables.items() if _is_large(value.type)}
    return [value.type if name in kept else general(value.type) for name, value in variables.items()]


def _like_the_outer_call(f: Frontend, function: FunctionType, kinds: list[t.Type]) -> list[t.Type]:
    """Types that also hold the arguments of the call that this one is inside, so that the copies end."""
    outer = [
        key for key, routine in f.program.routines.items() if key[0] is function and not routine.finished
    ]
    if not outer:
        return kinds
    both = [general(unify(theirs, ours)) for theirs, ours in zip(outer[-1][1:], kinds, strict=True)]
    return [
        ours if isinstance(kind, t.Clash) or ours.cls is bool else kind
        for kind, ours in zip(both, kinds, strict=True)
    ]


def call_source(
    f: Frontend, function: FunctionType, arguments: Sequence[Value], keywords: Variables
) -> Value:
    node, defaults = _source(f, function)
    variables = _bound(node, defaults, arguments, keywords, name_of(function))
    recurs = node in f.program.active
    is_preferred = f.program.inline_calls and not recurs and not function.__globals__.get("TRUSTED")
    shares_registers = any(t.is_transient(value.type) for value in variables.values())
    if not (is_preferred or shares_registers or vars(function).get("_inlined")):
        kinds = _parameter_types(function, node, variables, recurs)
        if recurs:
            kinds = _like_the_outer_call(f, function, kinds)
        key = function, *kinds
        routine = f.program.routines.get(key) or _define(
            f, key, node, dict(zip(variables, kinds, strict=True))
        )
        if not (routine.result and t.is_transient(routine.result)):
            return _invoke(f, routine, key, list(map(f.coerce, variables.values(), kinds)))
    return _in_place(f, Scope(function, node), variables)


def _operands(parts: list[Part]) -> str:
    return ", ".join(f"i64 {shown(part)}" for part in parts)


def _item(f: Frontend, pointer: object, at: int) -> Part:
    return f.value(f"getelementptr i64, ptr {pointer}, i64 {at}") if at else pointer


def _invoke(f: Frontend, routine: Routine, key: Any, arguments: list[Value]) -> Value:
    if not routine.finished:  # it calls itself, so its result is what the last pass found
        routine.recursive = True
        routine.result = f.program.findings.results.setdefault(key, t.Held()).read()
        has_room = f.read(STACK_START) - f.invoke("stack_place") < _MAX_STACK_BYTES
        f.require(
            has_room & (f.depth < MAX_DEPTH), lambda: RecursionError("maximum recursion depth exceeded")
        )
    result = routine.result
    out = f.slot(result.width) if result and result.width else "null"
    parts = [f.depth + 1, *(part for argument in arguments for part in argument.parts)]
    call = f"call i64 {routine.name}(i64 %workspace, ptr {out}, {_operands(parts)})"
    if routine.suits_loops and f.stack and f.scope.loops and not f.scope.is_ours:
        f.size += routine.size
        call += " alwaysinline"
    failed = f.value(call)
    if routine.can_fail:
        f.require(f.eq(failed, 0), None)
    if result is None:
        raise Dead
    return Value(result, tuple(f.get(_item(f, out, at)) for at in range(result.width)))


def _recursive_result(inner: Frontend, key: Any, result: Value) -> Value:
    held = inner.program.findings.results[key]
    kind = unify(held.type, result.type) if held.type else general(result.type)
    if isinstance(kind, t.Clash):
        raise Unsupported(f"{key[0].__name__} returns {kind.first} on one path and {kind.second} on another")
    if t.is_transient(kind):
        raise Unsupported(f"{key[0].__name__} calls itself, so it cannot return a lambda or a generator")
    held.widen(kind)
    return inner.coerce(result, kind)


def _define(f: Frontend, key: Any, node: Definition, parameters: dict[str, t.Type]) -> Routine:
    function = key[0]
    program = f.program
    routine = program.routines[key] = Routine(f"@f{len(program.routines)}")
    inner = type(f)(program, key)
    inner.depth = Word(inner, "%depth")
    signature = t.Struct(tuple, tuple(parameters.values()))
    words = tuple(Word(inner, f"%a{at}") for at in range(signature.width))
    variables = dict(zip(parameters, t.members(Value(signature, words)), strict=True))
    try:
        result = _in_place(inner, Scope(function, node), variables)
        if routine.recursive:
            result = _recursive_result(inner, key, result)
        for at, part in enumerate(result.parts):
            inner.put(_item(inner, "%out", at), part)
        inner.emit("ret i64 0")
        routine.result = result.type
    except Dead:
        routine.result = None
    except Unsupported as error:
        error.trace = f.trace() + (error.trace or ())
        raise
    routine.can_fail = inner.can_fail
    routine.finished = True
    operands = _operands([inner.depth, *words])
    head = f"define internal i64 {routine.name}(i64 %workspace, ptr noalias %out, {operands})"
    is_small = inner.size < _SMALL and not routine.recursive
    hint = "noinline cold" if function in _RARE else "alwaysinline" if is_small else "inlinehint"
    if vars(function).get("_never_inlined"):
        hint = "noinline"
    routine.size = inner.size
    routine.suits_loops = hint == "inlinehint" and inner.size < _SMALL_IN_A_LOOP and not routine.recursive
    program.functions.append(f"{head} {hint} {inner.body_text()}")
    return routine
