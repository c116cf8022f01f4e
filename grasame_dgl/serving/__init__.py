"""An HTTP server for generation and verification. It needs the extra `serve`."""
