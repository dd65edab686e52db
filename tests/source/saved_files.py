"""One module, in the ways that people save it. Replacing `a - b` with `a + b` repairs each."""

import codecs

_TEXT = "# café\nimport os\n\ndef add(a, b):\n    # café\n    return a - b\n"

SAVED = {
    "plain": _TEXT.encode(),
    "crlf": _TEXT.replace("\n", "\r\n").encode(),
    "cr": _TEXT.replace("\n", "\r").encode(),
    "mixed endings": _TEXT.replace("b):\n", "b):\r\n").encode(),
    "stray cr": _TEXT.replace("os\n", "os\r").encode(),
    "tabs": _TEXT.replace("    ", "\t").encode(),
    "two spaces": _TEXT.replace("    ", "  ").encode(),
    "no final newline": _TEXT.rstrip().encode(),
    "crlf, no final newline": _TEXT.rstrip().replace("\n", "\r\n").encode(),
    "bom": codecs.BOM_UTF8 + b"def add(a, b):\n    return a - b\n",
    "form feed": _TEXT.replace("os\n", "os  # \u2028\n\f").encode(),
    "latin-1": f"# coding: latin-1\n{_TEXT}\n# é\n".encode("latin-1"),
    "cp1252": f"# José\n# -*- coding: cp1252 -*- €\n{_TEXT}".encode("cp1252"),
    "utf8 alias": f"# coding: UTF8\n{_TEXT}# é\n".encode(),
    "long first line": f"#{'é' * 3000}\n{_TEXT}".encode(),
}
