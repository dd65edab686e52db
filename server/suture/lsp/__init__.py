"""The language server: the only part that knows the protocol."""

import gc


def serve() -> None:
    """Speak LSP on standard input and output until the editor is done."""
    # The worker process imports this package too, and must not pay for pygls.
    from suture.lsp.stdio import claim_stdio

    reader, writer = claim_stdio()

    gc.disable()
    from suture.lsp.server import run_server

    # What was imported lives for good. Searching it for garbage would only add pauses.
    gc.freeze()
    gc.enable()
    run_server(reader, writer)
