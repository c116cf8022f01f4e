"""The limits of the server. Importing them needs neither FastAPI nor torch."""

from typing import NamedTuple


class ServerLimits(NamedTuple):
    """The bounds on requests and queues.

    Attributes:
        max_queue: The number of regular requests that can wait at each endpoint.
        max_triples: The number of triples in a request.
        max_body_bytes: The size of a request body.
        body_timeout_seconds: The time for receiving a request body.
    """

    max_queue: int = 256
    max_triples: int = 200
    max_body_bytes: int = 2**18
    body_timeout_seconds: float = 20
