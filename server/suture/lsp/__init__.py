"""The language server: the only part that knows the protocol."""


def serve() -> None:
    """Speak LSP on standard input and output until the editor is done."""
    # The worker process imports this package too, and must not pay for pygls.
    from suture.lsp.stdio import claim_stdio

    reader, writer = claim_stdio()

    from suture.lsp.server import run_server

    run_server(reader, writer)
