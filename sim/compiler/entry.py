"""The `compiled` decorator: choosing between machine code and the interpreter on each call.

Importing this loads neither the compiler nor llvmlite.
"""

from __future__ import annotations

import functools
import inspect
import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from types import FunctionType, MethodType
from typing import TYPE_CHECKING, Any, TypeVar, cast, get_type_hints

from ..errors import CompileError
from ..subset import compiled_as, linked_by
from .backend import native
from .errors import Mismatch, NoSource

if TYPE_CHECKING:
    from .lowering.linking import Linkage
    from .variant import Variant

F = TypeVar("F", bound=Callable[..., Any])

MAX_COMPILATIONS = 16  # of one function: past this, its arguments or constants never settle
_LINKED_DEPTH = 1000  # a linked kernel may be met deep in the translation of its caller, and is deep itself


# Each thread, and each asyncio task, has its own value of these.
ENABLED = ContextVar("retick_compiles", default=os.environ.get("RETICK_JIT", "1").strip() != "0")
PLAYING = ContextVar("retick_is_playing", default=False)  # true inside `update`, which must never compile

_compiling = threading.RLock()
_told_missing: set[str] = set()  # why the compiler is missing, once a warning has said so


@contextmanager
def interpreted() -> Iterator[None]:
    """Run all code in the interpreter for a while."""
    token = ENABLED.set(False)
    try:
        yield
    finally:
        ENABLED.reset(token)


@contextmanager
def _more_depth(frames: int) -> Iterator[None]:
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(limit + frames)
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)


class Compiled:
    """A function with its machine code. retick's own are `quiet`, and may have a fallback of their own.

    One that is `linked` has one set of types, and other compiled code calls its machine code.
    """

    __wrapped__: Any

    def __init__(
        self,
        function: Any,
        *,
        quiet: bool = False,
        fallback: Any = None,
        linked: bool = False,
        slow: str = "",
    ) -> None:
        functools.update_wrapper(self, function)
        compiled_as(function)(self)
        if linked:
            linked_by(self._linkage)(self)
        self.linked = linked
        self._slow = slow
        self._fallback = fallback or function
        self._signature = inspect.signature(function)
        self._count = len(self._signature.parameters)
        self._variants: list[Variant] = []
        self._compilations = 0
        self._told = quiet
        self._given_up = False
        self._quiet = quiet
        self.required = False

    def __get__(self, instance: object, owner: object = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __reduce__(self) -> str:
        return str(self.__wrapped__.__qualname__)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if ENABLED.get() and not self._given_up:
            values = arguments
            if keywords or len(arguments) != self._count:
                bound = self._signature.bind(*arguments, **keywords)
                bound.apply_defaults()
                values = tuple(bound.arguments.values())
            for variant in self._variants:
                if variant.is_current():
                    try:
                        return variant(values)
                    except Mismatch:
                        continue
            if self.usable() and (new := self.compile(self._types(values))):
                with suppress(Mismatch):
                    return new(values)
        return self._fallback(*arguments, **keywords)

    def _types(self, values: Sequence[Any]) -> Sequence[Any]:
        from .variant import argument_types

        return self.exact_types() if self.linked else argument_types(self.__wrapped__, values)

    def exact_types(self) -> list[Any]:
        """The types of a linked function's parameters."""
        from .types.classes import exact_type

        hints = get_type_hints(self.__wrapped__)
        return [exact_type(hints[name]) for name in self._signature.parameters]

    def _linkage(self) -> Linkage | None:
        variant = self.compile(self.exact_types())
        return variant.linkage() if variant else None

    def _tell(self, reason: str) -> None:
        code = self.__wrapped__.__code__
        if self.required:
            raise CompileError(f"{code.co_name} must run compiled, but {reason}")
        if not self._told:
            self._told = True
            message = f"{code.co_name} runs interpreted, because {reason}"
            warnings.warn_explicit(message, RuntimeWarning, code.co_filename, code.co_firstlineno)

    def require(self) -> None:
        """From now on raise `CompileError` instead of running interpreted."""
        self.required = True
        self._given_up = False

    def usable(self) -> bool:
        """Whether new code may be compiled now."""
        if not ENABLED.get() or self._given_up:
            return False
        if PLAYING.get():
            self._tell(
                "it was not compiled for these arguments before the match; "
                "annotate its parameters, or call it on frame 0"
            )
            return False
        if reason := native.missing():
            if self.required:
                self._tell(f"{reason}; install retick's jit extra")
            self._given_up = True
            if self._slow:
                warnings.warn(f"{reason}, so {self._slow}; install retick's jit extra", RuntimeWarning, 2)
            elif reason not in _told_missing and not self._quiet:
                _told_missing.add(reason)
                self._tell(f"{reason}, and so does all other compiled code; install retick's jit extra")
        return not self._given_up

    def compile(self, kinds: Sequence[Any]) -> Variant | None:
        """The code for these types, compiled now unless it has been. None if it cannot be."""
        from .variant import Variant

        with _compiling:
            self._variants = [variant for variant in self._variants if variant.is_current()]
            for variant in self._variants:
                if variant.kinds == tuple(kinds):
                    return variant
            try:
                if self._compilations >= MAX_COMPILATIONS:
                    raise NoSource("its arguments' types or the constants that it reads keep changing")
                with _more_depth(_LINKED_DEPTH if self.linked else 0):
                    variant = Variant(self.__wrapped__, kinds)
            except NoSource as reason:
                self._tell(str(reason))
                self._given_up = True
                return None
            self._variants = [*self._variants, variant]
            self._compilations += 1
            return variant


def kernel(fallback: Any = None) -> Callable[[F], F]:
    """Compile one of retick's own functions, if that can be done. Otherwise `fallback` is called."""
    return lambda function: cast(Any, Compiled(function, quiet=True, fallback=fallback))


def linked(slow: str = "") -> Callable[[F], F]:
    """A `kernel` that is compiled once, for exactly its annotations, whoever calls it.

    A compiled step calls that machine code, and so compiles no slower for it. Give arguments by position.
    `slow` is what a warning says will happen if the compiler is missing.
    """
    return lambda function: cast(Any, Compiled(function, quiet=not slow, linked=True, slow=slow))


def compiled(function: F) -> F:
    """Run a step, or one function of it, as machine code. It gives the interpreter's bits, or raises.

    The functions that it calls are compiled with it. Code that cannot be compiled raises `CompileError`
    with its file and line. Without the `jit` extra the function is interpreted, with one warning.
    """
    if isinstance(function, Compiled):
        return function
    if not isinstance(function, FunctionType):
        raise TypeError(f"@compiled goes directly above a `def`, and cannot take {function!r}")
    flags = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS | inspect.CO_GENERATOR | inspect.CO_COROUTINE
    if function.__code__.co_flags & flags:
        raise TypeError(f"{function.__name__}: a compiled function has no *args, **kwargs, yield or async")
    return cast(F, Compiled(function))
