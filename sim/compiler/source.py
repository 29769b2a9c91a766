"""Finding the source of a function, and being sure that it is the source of the code that would run."""

from __future__ import annotations
import __future__

import ast
import dataclasses
import linecache
import sys
import warnings
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType, FunctionType
from typing import Any

from ..storage.records import Record
from .errors import NoSource

PACKAGE = __name__.partition(".")[0]
_OPERATORS = "add sub mul truediv floordiv mod pow lshift rshift and or xor matmul".split()  # noqa: SIM905
# The special methods that compiled code calls, and those that cannot matter to it.
_HEEDED = {
    *_OPERATORS,
    *(f"r{name}" for name in _OPERATORS),
    *("neg", "pos", "abs", "invert", "eq", "ne", "lt", "le", "gt", "ge", "bool"),
    *("repr", "str", "format", "hash", "init", "new", "post_init", "init_subclass"),
    *("annotate", "annotate_func"),
}
Definition = ast.FunctionDef | ast.Lambda


def is_ours(function: Any) -> bool:
    """Whether this is part of retick, whose lines mean nothing to an author."""
    module = getattr(function, "__module__", None) or ""
    return module.startswith(f"{PACKAGE}.") and not module.startswith(f"{PACKAGE}.examples")


def is_foreign(function: Any) -> bool:
    """Whether this is part of Python or numpy, and not of a game whose module has the same name."""
    name = (getattr(function, "__module__", None) or "").partition(".")[0]
    if name == "__main__" or name not in sys.stdlib_module_names:
        return name == "numpy"
    file = getattr(sys.modules.get(name), "__file__", None)
    return file is None or file.startswith(sys.base_prefix)


def _within(code: CodeType) -> Iterator[CodeType]:
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield inner
            yield from _within(inner)


@lru_cache(maxsize=128)
def _compiled(text: str, flags: int, line: int | None) -> tuple[ast.Module, tuple[CodeType, ...]]:
    """A file, or only its statement around one line, which is how a notebook compiles."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tree = ast.parse(text)
        if line is not None:
            tree.body = [node for node in tree.body if line <= (node.end_lineno or 0)][:1]
        return tree, tuple(_within(compile(tree, "", "exec", flags, dont_inherit=True)))


def _starts_at(node: Definition, code: CodeType) -> bool:
    first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
    if (first, getattr(node, "name", "<lambda>")) != (code.co_firstlineno, code.co_name):
        return False
    if isinstance(node, ast.FunctionDef):
        return True
    body = node.body  # two lambdas may share a line
    return (body.lineno, body.end_lineno, body.col_offset, body.end_col_offset) in set(code.co_positions())


def definition(function: Any) -> Definition:
    code: CodeType = function.__code__
    linecache.checkcache(code.co_filename)
    text = "".join(linecache.getlines(code.co_filename, function.__globals__))
    if not text:
        raise NoSource(f"the source of {function.__name__} is not in a file")
    flags = code.co_flags & __future__.annotations.compiler_flag
    for line in (None, code.co_firstlineno):
        try:
            tree, codes = _compiled(text, flags, line)
        except SyntaxError:
            break
        if code in codes or any("@pytest_ar" in inner.co_names for inner in (code, *_within(code))):
            nodes = [node for node in _definitions(tree, code.co_firstlineno) if _starts_at(node, code)]
            if nodes:
                return nodes[0]
    raise NoSource(f"{code.co_filename} has changed since {function.__name__} was imported")


def _definitions(node: ast.AST, line: int) -> Iterator[Definition]:
    """The functions that have a part on this line, outermost first."""
    for child in ast.iter_child_nodes(node):
        first = min(getattr(part, "lineno", 0) for part in (child, *getattr(child, "decorator_list", ())))
        if first <= line <= getattr(child, "end_lineno", line):
            if isinstance(child, Definition):
                yield child
            yield from _definitions(child, line)


@lru_cache(maxsize=4096)
def names(node: ast.AST, context: type) -> tuple[str, ...]:
    """The variables that a piece of code reads or assigns, once for each time, inner scopes left out."""
    found: list[str] = []
    if isinstance(node, ast.Name) and isinstance(node.ctx, context):
        found.append(node.id)
    for child in ast.iter_child_nodes(node):
        if context is ast.Store and isinstance(child, Definition | ast.MatchAs | ast.comprehension):
            found += filter(None, [getattr(child, "name", None)])
            if not isinstance(child, ast.MatchAs):
                continue
        found += names(child, context)
    return tuple(found)


def is_authored(method: Any) -> bool:
    """Whether an author wrote this method, and not Python, a dataclass or retick."""
    written = isinstance(method, FunctionType) and method.__code__.co_filename != "<string>"
    return written and not is_ours(method) and not is_foreign(method)


@lru_cache(maxsize=1024)
def unsupported_special(cls: type) -> str | None:
    """A special method of a value's class that compiled code would pass over, if there is one."""
    if not issubclass(cls, tuple | int | Record) and not dataclasses.is_dataclass(cls):
        return None
    for name in (name for base in cls.__mro__ for name in vars(base)):
        special = name == "_missing_" or (name.startswith("__") and name.strip("_") not in _HEEDED)
        method = getattr(cls, name, None)
        if special and is_authored(getattr(method, "__func__", method)):
            return name
    return None
