"""Reading the annotations of a class, which may be objects, text, or lazy as in Python 3.14."""

from __future__ import annotations

import inspect
import re
import sys
from collections.abc import Iterator, Mapping
from types import SimpleNamespace
from typing import Any, ClassVar, ForwardRef, get_args, get_origin, get_type_hints

from .handles import Handle

Scope = Mapping[str, Any]
"""The locals around a class statement, in which its annotations may name things."""


class _Undefined:
    """The base of stand-ins for names that do not exist yet. Only a handle may name such a class."""


def own_annotations(cls: type) -> dict[str, Any]:
    """What a class itself annotates. A name that does not exist yet stays a forward reference."""
    if sys.version_info >= (3, 14):
        import annotationlib

        return annotationlib.get_annotations(cls, format=annotationlib.Format.FORWARDREF)
    return inspect.get_annotations(cls)


def _text_of(annotation: Any) -> str | None:
    if isinstance(annotation, ForwardRef):
        annotation = annotation.__forward_arg__
    return annotation.strip("'\"") if isinstance(annotation, str) else None


def _is_class_variable(annotation: Any) -> bool:
    text = _text_of(annotation)
    if text is not None:
        return bool(re.match(r"(\w+\.)*ClassVar\b", text))
    return (get_origin(annotation) or annotation) is ClassVar


def _needs_undefined(annotation: Any) -> str | None:
    """The first name that does not exist and is not just the target of a handle."""
    if get_origin(annotation) is Handle:
        return None
    if isinstance(annotation, type) and issubclass(annotation, _Undefined):
        return annotation.__name__
    return next(filter(None, map(_needs_undefined, get_args(annotation))), None)


def evaluated(where: str, owner: type, annotation: Any, scope: Scope) -> Any:
    """An annotation in the class `owner`, with the names in its text looked up."""
    if re.fullmatch(r"(\w+\.)*Handle\[[^\]]*\]", _text_of(annotation) or ""):
        return Handle
    if get_origin(annotation) is Handle:
        return Handle
    module = vars(sys.modules[owner.__module__]) if owner.__module__ in sys.modules else {}
    holder = SimpleNamespace(__annotations__={"field": annotation})
    stand_ins: dict[str, type] = {}
    while True:
        try:
            found = get_type_hints(holder, module, {**scope, **stand_ins})["field"]
        except NameError as error:
            undefined = error.name
            if undefined and undefined not in stand_ins:
                stand_ins[undefined] = type(undefined, (_Undefined,), {})
                continue
        except (TypeError, AttributeError):
            if not stand_ins:
                raise
            undefined = list(stand_ins)[-1]  # it was subscripted, or taken for a module
        else:
            undefined = _needs_undefined(found)
            if undefined is None:
                return found
        raise TypeError(f"{where}: name {undefined!r} is not defined; define it before this class")


def annotated_fields(cls: type, scope: Scope) -> Iterator[tuple[str, Any]]:
    """The fields that a class itself declares, with their types."""
    for name, annotation in own_annotations(cls).items():
        if _is_class_variable(annotation):
            continue
        where = f"{cls.__name__}.{name}"
        if name.startswith("_"):
            raise TypeError(f"{where}: a field's name cannot start with an underscore")
        yield name, evaluated(where, cls, annotation, scope)


def class_scope() -> Scope:
    """The locals around the class statement that is running, seen from a metaclass or subclass hook."""
    frame = sys._getframe(1)
    while frame.f_back and frame.f_code.co_name in ("__new__", "__init__", "__init_subclass__"):
        frame = frame.f_back
    return frame.f_locals


def type_name(annotation: Any) -> str:
    """An annotation as the author would write it."""
    return annotation.__name__ if isinstance(annotation, type) else str(annotation).replace("typing.", "")
