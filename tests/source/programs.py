"""Random functions that use every kind of statement, laid out in the ways that people type."""

SIMPLE = [
    "x = y + 1",
    "x += 1; y = 'é😀'; z = x",
    "call(x,\n{indent}     y)  # aligned",
    "x = (y +\n1)",
    "x = [y and  # not indented\n\n# at all\nz.\nreal]",
    "x = y \\\n{indent}    + 2",
    "text = '''one\n  two: (\u2028\f\n'''",
    "key = lambda a: a[1:2]",
    "'a string'",
    "x = yield y",
    "await task",
    "assert x, 'no'",
    "return x",
    "raise Error from None",
    "del x",
    "import os",
    "pass",
]
IN_LOOPS = ["break", "continue"]
COMPOUND = [
    ["if x:", "elif (y and\n{indent}      z):?", "elif z[1:]:?", "else:?"],
    ["for x, y in z:", "else:?"],
    ["async for x in y:"],
    ["while x := next(y):", "else:?"],
    ["try:", "except (A, B) as error:", "except:?", "else:?", "finally:?"],
    ["try:", "except* A:"],
    ["try:", "finally:"],
    ["with a as b, c:"],
    ["async with (a as b, c as d):"],
    ["def inner(a: int = 1) -> int:"],
    ["@wraps(f)\n{indent}# why\n{indent}async def inner():"],
    ["class Local:"],
    ["match x:"],
]
CASES = ["case [a, *rest] if a:", "case {{'k': 1}} | None:?", "case _:?"]


def random_module(random):
    unit = random.choice(["    ", "  ", "\t"])

    def suite(indent, depth, in_loop):
        return "".join(statement(indent, depth, in_loop) for _ in range(random.randint(1, 3)))

    def simple(indent, in_loop):
        return random.choice(SIMPLE + IN_LOOPS * in_loop).format(indent=indent) + "\n"

    def statement(indent, depth, in_loop):
        filler = random.choice(["", "", "", "\n", "\f\n", f"{indent}# note:\n", "# old code\n"])
        if depth == 0 or random.random() < 0.5:
            return filler + indent + simple(indent, in_loop)
        headers = random.choice(COMPOUND)
        if headers == ["match x:"]:
            return f"{indent}match x:\n" + clauses(CASES, indent + unit, depth, in_loop)
        return filler + clauses(headers, indent, depth, in_loop)

    def clauses(headers, indent, depth, in_loop):
        text = ""
        for header in headers:
            if header.endswith("?") and random.random() < 0.5:
                continue
            text += indent + header.removesuffix("?").format(indent=indent)
            is_scope = "def " in header or "class " in header
            loops = not is_scope and (in_loop or "for " in header or "while " in header)
            if random.random() < 0.2:
                text += " " + simple(indent, loops)
            else:
                text += random.choice(["\n", "  # so\n"]) + suite(indent + unit, depth - 1, loops)
        return text

    module = "async def function(x, y, z):\n" + suite(unit, 3, False)
    return module.replace("\n", random.choice(["\n", "\r\n", "\r"]))
