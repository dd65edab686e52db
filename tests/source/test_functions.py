import textwrap

import pytest

from suture.errors import SutureError
from suture.source.functions import function_at, function_named, functions, refuse_oversized
from suture.source.syntax import Syntax
from suture.source.text import Span

MODULE = textwrap.dedent("""\
    @typing.overload
    def area(x: int) -> int: ...
    def area(x):
        def square():
            return x * x
        return square()
        # not the function's

    class Box:
        @property
        def size(self): return 1
        @size.setter
        def size(self, value): pass
        class Lid:
            async def open(self): pass
    if WINDOWS:
        def path(): pass
    else:
        def path(): pass
    """)


def test_qualified_names_and_lines():
    assert [(f.name, f.span.start_line, f.span.end_line) for f in functions(MODULE)] == [
        ("area", 3, 6),
        ("area.square", 4, 5),
        ("Box.size", 10, 11),
        ("Box.size.setter", 12, 13),
        ("Box.Lid.open", 15, 15),
        ("path", 17, 17),
        ("path", 19, 19),
    ]


@pytest.mark.parametrize(
    ("line", "name"), [(3, "area"), (5, "area.square"), (7, None), (9, None), (10, "Box.size")]
)
def test_the_innermost_function_at_a_line(line, name):
    found = function_at(functions(MODULE), line)
    assert (found and found.name) == name


def test_the_end_of_a_name_suffices():
    assert function_named(functions(MODULE), "open", "m.py").name == "Box.Lid.open"


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("aera", "no function aera in m.py. Did you mean area"),
        ("Box", "Did you mean Box.size or"),
        ("zzz", "Check the name"),
        ("path", r"more than once. Choose one: m.py:17 \(path\), m.py:19"),
    ],
)
def test_a_wrong_name_gets_advice(name, message):
    with pytest.raises(SutureError, match=message):
        function_named(functions(MODULE), name, "m.py")


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_ranges_count_code_points_and_only_pythons_line_ends(newline):
    text = "a = '\u2028\x85\v'\n\f\ndef é(): return '😀'\n".replace("\n", newline)
    [function] = functions(text)
    assert (function.span, function.name_span) == (Span(3, 0, 3, 19), Span(3, 4, 3, 5))
    assert function.text == "def é(): return '😀'\n"


def test_newer_syntax_than_our_own():
    text = 'type Pair[T] = tuple[T, T]\ndef first[T](pair: Pair[T]):\n    return f"{pair["a"]}"\n'
    assert Syntax(text).first_error_line() is None
    assert [f.name for f in functions(text)] == ["first"]


def test_indentation_inside_brackets_means_nothing():
    text = "class A:\n    def f(a):\n        return (a and  # (\nb.\n  c)\n    def g(): pass\n"
    assert Syntax(text).first_error_line() is None
    assert [(f.name, f.span) for f in functions(text)] == [
        ("A.f", Span(2, 4, 5, 4)),
        ("A.g", Span(6, 4, 6, 17)),
    ]


@pytest.mark.parametrize("broken", ["x = = 1", "def g(:", "x = 1 +* 2", "x = (1, 2]", "for x in:"])
def test_a_syntax_error_has_a_line_and_hides_no_earlier_function(broken):
    text = f"def f():\n    return 1\n\n{broken}\n"
    assert Syntax(text).first_error_line() == 4
    assert functions(text)[0].span == Span(1, 0, 2, 12)


@pytest.mark.parametrize(
    ("body", "message"),
    [("    x = 1\n" * 2000, "over 2,000 lines"), (f"    x = {'[' * 5000}{']' * 5000}\n", "nests")],
    ids=["long", "deep"],
)
def test_oversized_functions_are_refused(body, message):
    with pytest.raises(SutureError, match=message):
        refuse_oversized(functions(f"def f():\n{body}")[0])


def test_a_function_at_the_limit_is_taken():
    [function] = functions("def f():\n" + "    x = 1\n" * 1999)
    refuse_oversized(function)
    assert len(function.span.lines) == 2000
