"""`suture serve`."""

from argparse import Namespace

from suture.lsp import serve


def run(arguments: Namespace) -> int:
    serve()
    return 0
