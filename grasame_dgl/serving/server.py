"""Runs the application under uvicorn, from binding the socket to the graceful shutdown."""

import ipaddress
import signal
import socket
from collections.abc import Callable
from typing import TYPE_CHECKING

import uvicorn

from grasame_dgl.errors import GrasameError, summarize_error
from grasame_dgl.observer import logger
from grasame_dgl.serving.app import create_app
from grasame_dgl.serving.settings import ServerLimits

if TYPE_CHECKING:
    from grasame_dgl.graph_to_text.pipeline import GraphToText


def open_listener(host: str, port: int) -> socket.socket:
    """Return a listening TCP socket. With `port` 0, the system chooses a free port.

    Raises:
        GrasameError: `host` is not an address of this machine, or `port` is unavailable.
    """
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        raise GrasameError(
            f"Cannot listen on --host '{host}' --port {port}: {summarize_error(error)}."
        ) from error
    # Accepted sockets inherit this. Nagle's algorithm would delay each response body by 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if not ipaddress.ip_address(address[0]).is_loopback:
        logger.warning("--host %s is not loopback, and there is no authentication or TLS.", host)
    return listener


def create_server(model: "GraphToText", limits: ServerLimits) -> uvicorn.Server:
    """Return a server for `model`. It has no access log, since a URL can contain user text."""
    app = create_app(model, limits)
    return uvicorn.Server(uvicorn.Config(app, ws="none", log_level="error", access_log=False))


def serve_model(
    model: "GraphToText",
    listener: socket.socket,
    limits: ServerLimits,
    report_url: Callable[[str], None],
) -> None:
    """Serve `model` until SIGTERM or SIGINT, then answer the accepted requests and return.

    Args:
        model: The loaded model.
        listener: A result of `open_listener`.
        limits: The bounds on requests and queues.
        report_url: Called with the base URL when the server is ready.
    """
    # Load the lazily initialized checker now: a failure then stops the start, not a request.
    warm_up_graphs = [[("Madrid", "country", "Spain")]]
    model.describe(warm_up_graphs)
    if model.verifier:
        model.verifier.verify(warm_up_graphs, ["Madrid is in Spain."])
    server = create_server(model, limits)
    # uvicorn raises the signal again after its shutdown. With this handler, the exit status is 0.
    signal.signal(signal.SIGTERM, server.handle_exit)
    host, port, *_ = listener.getsockname()
    report_url(f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}")
    server.run([listener])
