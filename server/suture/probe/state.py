"""Proving that a candidate left nothing behind, so that the next may share its process."""

from __future__ import annotations

import collections
import functools
import gc
import operator
import os
import sys
import types
from collections.abc import Iterable
from typing import Any

from .inspection import bases, type_module, type_name
from .places import Places

# Past this, looking costs about as much as a fork.
_MAX_OBJECTS = 6000
_INERT = frozenset(
    {int, float, complex, bool, str, bytes, range, type(None), type(...), object, slice}
    | {types.CodeType, types.BuiltinFunctionType, types.GetSetDescriptorType}
    | {types.MemberDescriptorType, types.WrapperDescriptorType, types.MethodDescriptorType}
)
# Everything that these hold shows in `gc.get_referents`.
_TRANSPARENT = frozenset(
    {dict, list, tuple, set, frozenset, property, staticmethod, classmethod, functools.partial}
    | {collections.deque, collections.OrderedDict, collections.defaultdict, types.SimpleNamespace}
    | {types.FunctionType, types.MethodType, types.CellType, types.MappingProxyType, BaseException}
)
_INERT_MODULES = frozenset(
    {"typing", "types", "re", "datetime", "decimal", "fractions", "pathlib", "uuid", "logging"}
    | {"__future__", "_abc", "dataclasses", "_frozen_importlib", "_frozen_importlib_external"}
    | {"_collections", "operator", "_thread"}
)
_HEAP_TYPE = 1 << 9


class Snapshot:
    """Everything that the project's modules and the tests' parameters can reach."""

    def __init__(self, places: Places, roots: Iterable[object], swapped: Iterable[object]) -> None:
        self._places = places
        self._modules = set(sys.modules)
        self._skipped = {id(function) for function in swapped}
        self._holders: list[object] = []
        modules = [module for module in list(sys.modules.values()) if self._is_own(module)]
        self.is_complete = self._gather([*roots, *(module.__dict__ for module in modules)])
        self._dicts = [holder for holder in self._holders if type(holder) is dict]
        self._contents, self._surroundings = self._look() if self.is_complete else ([], None)

    def is_unchanged(self) -> bool:
        if not self.is_complete:
            return False
        if len(sys.modules) != len(self._modules):
            if any(self._is_own(sys.modules[name]) for name in set(sys.modules) - self._modules):
                return False
            self._modules = set(sys.modules)
        contents, surroundings = self._look()
        return (
            len(contents) == len(self._contents)
            and all(map(operator.is_, contents, self._contents))
            and surroundings == self._surroundings
        )

    def _look(self) -> tuple[list[object], object]:
        contents = gc.get_referents(*self._holders)
        for mapping in self._dicts:  # its string keys aren't among a dict's referents
            contents.extend(mapping)
        decimal: Any = sys.modules.get("decimal")
        context = decimal and (decimal.getcontext().prec, decimal.getcontext().rounding)
        environment: Any = os.environ
        process = os.getcwd(), dict(environment._data), list(sys.path), sys.getrecursionlimit()
        return contents, (process, context or None, len(sys._current_frames()))

    def _gather(self, pending: list[Any]) -> bool:
        seen = {id(sys.modules["builtins"].__dict__)}
        while pending:
            value = pending.pop()
            kind = type(value)
            if id(value) in seen or self._is_inert(value, kind):
                continue
            seen.add(id(value))
            if len(seen) > _MAX_OBJECTS or not _is_transparent(kind):
                return False
            if id(value) not in self._skipped:
                self._holders.append(value)
            pending.extend(gc.get_referents(value))
        return True

    def _is_inert(self, value: Any, kind: type) -> bool:
        """Immutable, or a library's own machinery."""
        if (type(kind) is type and kind in _INERT) or issubclass(kind, types.ModuleType):
            return True
        if issubclass(kind, type):
            return not self._is_own(sys.modules.get(type_module(value)))
        if kind is types.FunctionType:
            return not self._places.is_project(value.__code__.co_filename) and not value.__dict__
        if kind is dict:  # a library's globals
            name = value.get("__name__")
            module = sys.modules.get(name) if type(name) is str else None
            return getattr(module, "__dict__", None) is value and not self._is_own(module)
        module_name = type_module(kind).partition(".")[0]
        if module_name == "_pytest":  # marks and fixtures; parameters are among the roots
            return True
        return module_name in _INERT_MODULES and kind is not types.SimpleNamespace

    def _is_own(self, module: Any) -> bool:
        file = module.__dict__.get("__file__") if type(module) is types.ModuleType else None
        return type(file) is str and self._places.is_project(file)


def _is_transparent(kind: type) -> bool:
    if issubclass(kind, (type, BaseException)) or type_name(kind) == "_lru_cache_wrapper":
        return True
    return all(
        _is_python_class(base) or base in _TRANSPARENT or base in _INERT for base in bases(kind)
    )


def _is_python_class(kind: type) -> bool:
    members = type.__dict__["__dict__"].__get__(kind)
    is_native = type(members.get("__new__")) is types.BuiltinFunctionType
    return bool(type.__dict__["__flags__"].__get__(kind) & _HEAP_TYPE) and not is_native
