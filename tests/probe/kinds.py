"""Kinds of function. Each should double a number, and adds 2 in its place."""

import textwrap
from dataclasses import dataclass

BUG, FIX = "+ 2", "* 2"


@dataclass(frozen=True)
class Kind:
    name: str  # as in a target
    source: str
    check: str  # true once it is fixed; `m` is the module, and its names are imported too

    @property
    def text(self):
        return textwrap.dedent(self.source).lstrip("\n")

    def files(self):
        test = f"import m\nfrom m import *\n\n\ndef test_it():\n    assert {self.check}\n"
        return {"m.py": self.text, "test_m.py": test}


KINDS = {
    "super and private names": Kind(
        "Child.size",
        """
        class Base:
            def size(self):
                return 5

        class Child(Base):
            __extra = 0

            def __init__(self):
                self.__own = 0

            def size(self):
                __base = super().size() - self.__own - Child.__extra
                return __base + 2
        """,
        "Child().size() == 10",
    ),
    "class method of an inner class": Kind(
        "Outer.Inner.make",
        """
        class Outer:
            class Inner:
                @classmethod
                def make(cls, n):
                    return n + 2
        """,
        "Outer.Inner.make(5) == 10",
    ),
    "static method": Kind(
        "Tools.double",
        """
        class Tools:
            @staticmethod
            def double(n): return n + 2
        """,
        "Tools().double(5) == 10",
    ),
    "property": Kind(
        "Box.size",
        """
        class Box:
            n = 5

            @property
            def size(self):
                return self.n + 2

            @size.setter
            def size(self, n):
                self.n = n
        """,
        "Box().size == 10",
    ),
    "setter": Kind(
        "Box.size.setter",
        """
        class Box:
            def __init__(self, size):
                self.size = size

            @property
            def size(self):
                return self._size

            @size.setter
            def size(self, n):
                self._size = n + 2
        """,
        "Box(5).size == 10",
    ),
    "cached property and postponed annotations": Kind(
        "Box.size",
        """
        from __future__ import annotations
        import dataclasses, functools

        @dataclasses.dataclass
        class Box:
            n: Unknown

            @functools.cached_property
            def size(self) -> Unknown:
                def same(n: Unknown): return n
                return same(self.n) + 2
        """,
        "Box(5).size == 10",
    ),
    "special method": Kind(
        "Box.__repr__",
        """
        class Box:
            n = 5

            def __repr__(self):
                return str(self.n + 2)
        """,
        "repr(Box()) == '10'",
    ),
    "nested function": Kind(
        "outer.inner",
        """
        def outer(n):
            total = 0
            def inner():
                nonlocal total
                total = n + 2
            inner()
            return total
        """,
        "outer(5) == 10",
    ),
    "closure made at import": Kind(
        "doubled.wrapper",
        """
        def doubled(function):
            def wrapper(*arguments):
                return function(*arguments) + 2
            return wrapper

        @doubled
        def same(n):
            return n
        """,
        "same(5) == 10 == doubled(abs)(-5)",
    ),
    "method of a local class": Kind(
        "make.Box.size",
        """
        def make(n):
            class Box(list):
                def size(self):
                    return (n - super().__len__()) + 2
            return Box()
        """,
        "make(5).size() == 10",
    ),
    "overloads": Kind(
        "double",
        """
        from typing import overload

        @overload
        def double(n: int) -> int: ...
        @overload
        def double(n: float) -> float: ...
        def double(n):
            return n + 2
        """,
        "double(5) == 10",
    ),
    "generator": Kind(
        "doubles",
        """
        def doubles(numbers):
            for n in numbers:
                yield n + 2
        """,
        "list(doubles([5, 6])) == [10, 12]",
    ),
    "context manager": Kind(
        "doubled",
        """
        import contextlib

        @contextlib.contextmanager
        def doubled(n):
            try:
                yield n + 2
            finally:
                del n

        def use(n):
            with doubled(n) as value:
                return value
        """,
        "use(5) == 10",
    ),
    "coroutine": Kind(
        "double",
        """
        import asyncio

        async def double(n):
            await asyncio.sleep(0)
            return n + 2
        """,
        "asyncio.run(double(5)) == 10",
    ),
    "async generator": Kind(
        "doubles",
        """
        import asyncio

        async def doubles(numbers):
            for n in numbers:
                yield n + 2
            return

        async def gather(numbers):
            return [n async for n in doubles(numbers)]
        """,
        "asyncio.run(gather([5, 6])) == [10, 12]",
    ),
    "lru_cache": Kind(
        "double",
        """
        import functools

        @functools.lru_cache(maxsize=None)
        def double(n):
            return n + 2
        """,
        "double(5) == 10",
    ),
    "decorator without wraps": Kind(
        "double",
        """
        class Logged:
            def __init__(self, function):
                self.call = lambda *arguments: function(*arguments)

        def hidden(function):
            return lambda *arguments: Logged(function).call(*arguments)

        @hidden
        @(
            hidden
        )
        def double(n):
            return n + 2
        """,
        "double(5) == 10",
    ),
    "kept only in a registry": Kind(
        "_",
        """
        import functools

        @functools.singledispatch
        def double(n):
            raise TypeError

        @double.register(int)
        def _(n):
            return n + 2

        del _
        """,
        "double(5) == 10",
    ),
    "defined in a branch": Kind(
        "double",
        """
        try:
            from math import double
        except ImportError:
            if True:
                def double(n, /, *, base=0):
                    return (n - base) + 2
        """,
        "double(5) == 10",
    ),
}

# Swapping these would be unsound, so each candidate needs the module loaded anew.
UNSWAPPABLE = {
    "called at import": Kind(
        "double",
        """
        import functools

        @functools.cache
        def double(n):
            return n + 2

        TEN = double(5)
        """,
        "double(5) == TEN == 10",
    ),
    "decorator that copies the code": Kind(
        "double",
        """
        import types

        def renamed(function):
            return types.FunctionType(function.__code__.replace(co_name="copy"), globals())

        @renamed
        def double(n):
            return n + 2
        """,
        "double(5) == 10",
    ),
    "import fails": Kind(
        "double",
        """
        def double(n):
            return n + 2

        assert double(5) == 10
        """,
        "double(6) == 12",
    ),
}
