"""The `compiled` decorator: choosing between machine code and the interpreter on each call.

Importing this loads neither the compiler nor numba.
"""

from __future__ import annotations

import functools
import inspect
import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from types import FunctionType, MethodType
from typing import TYPE_CHECKING, Any, TypeVar, cast

from . import native

if TYPE_CHECKING:
    from .variant import Variant

F = TypeVar("F", bound=Callable[..., Any])

MAX_COMPILATIONS = 16  # of one function: past this, its arguments or constants never settle


class Switches:
    """`enabled` is false where everything must be interpreted, and `playing` is true inside `update`."""

    enabled = os.environ.get("RETICK_JIT", "1").strip() != "0"
    playing = False
    told_missing = False


class Mismatch(Exception):
    """An object does not fit the type that the code was compiled for."""


@contextmanager
def interpreted() -> Iterator[None]:
    """Run all code in the interpreter for a while."""
    before, Switches.enabled = Switches.enabled, False
    try:
        yield
    finally:
        Switches.enabled = before


class Compiled:
    """A function with its machine code. retick's own are `quiet`, and may have a fallback of their own."""

    __wrapped__: Any

    def __init__(self, function: Any, *, quiet: bool = False, fallback: Any = None) -> None:
        functools.update_wrapper(self, function)
        self._fallback, self._signature = fallback or function, inspect.signature(function)
        self._count = len(self._signature.parameters)
        self._variants: list[Variant] = []
        self._compilations, self._told, self._given_up = 0, quiet, False
        self._quiet = quiet

    def __get__(self, instance: object, owner: object = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __reduce__(self) -> str:
        return str(self.__wrapped__.__qualname__)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if Switches.enabled and not self._given_up:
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

        return argument_types(self.__wrapped__, values)

    def _tell(self, reason: str) -> None:
        if not self._told:
            self._told, code = True, self.__wrapped__.__code__
            message = f"{code.co_name} runs interpreted, because {reason}"
            warnings.warn_explicit(message, RuntimeWarning, code.co_filename, code.co_firstlineno)

    def usable(self) -> bool:
        """Whether new code may be compiled now."""
        if Switches.playing:
            self._tell(
                "it was not compiled for these arguments before the match; "
                "annotate its parameters, or call it on frame 0"
            )
        elif Switches.enabled and not self._given_up and (reason := native.missing()):
            self._given_up = True
            if not Switches.told_missing and not self._quiet:
                Switches.told_missing = True
                self._tell(f"{reason}, and so does all other compiled code; install retick's jit extra")
        return Switches.enabled and not (self._given_up or Switches.playing)

    def compile(self, kinds: Sequence[Any]) -> Variant | None:
        """Compile for these types. None if that was done already, or cannot be."""
        from .source import NoSource
        from .variant import Variant

        self._variants = [variant for variant in self._variants if variant.is_current()]
        if any(variant.kinds == tuple(kinds) for variant in self._variants):
            return None
        try:
            if self._compilations >= MAX_COMPILATIONS:
                raise NoSource("its arguments' types or the constants that it reads keep changing")
            self._variants.append(Variant(self.__wrapped__, kinds))
        except NoSource as reason:
            self._given_up = True
            self._tell(str(reason))
            return None
        self._compilations += 1
        return self._variants[-1]


def kernel(fallback: Any = None) -> Callable[[F], F]:
    """Compile one of retick's own functions, if that can be done. Otherwise `fallback` is called."""
    return lambda function: cast(Any, Compiled(function, quiet=True, fallback=fallback))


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
