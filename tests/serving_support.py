"""A scripted model and an HTTP client for the server's tests. As a script, it serves that model."""

import json
import sys
import threading
import time
from contextlib import closing
from http.client import HTTPConnection
from types import SimpleNamespace

import click

from grasame_dgl.errors import GrasameError
from grasame_dgl.fact_checking.verdicts import TripleVerdict, Verification
from grasame_dgl.generation.description import Description, TripleOutcome
from grasame_dgl.serving.server import open_listener, serve_model
from grasame_dgl.serving.settings import ServerLimits

JSON_HEADERS = {"Content-Type": "application/json"}
TIMEOUT_SECONDS = 60


class ScriptedModel:
    """Echoes its input. The relations "block", "crash" and "reject" affect the whole batch."""

    def __init__(self):
        self.generator, self.verifier = SimpleNamespace(batch_size=16), self
        self.batches = []
        self.blocked, self.released = threading.Event(), threading.Event()

    def describe(self, graphs):
        self._run_script(graphs)
        return [
            Description(
                " ".join(graph[0]), [], False, [TripleOutcome(graph[0], "stated", 1.0, "model")]
            )
            for graph in graphs
        ]

    def verify(self, graphs, texts):
        self._run_script(graphs)
        return [
            Verification([TripleVerdict(graph[0], "missing", 0.25)], text.split(), False)
            for graph, text in zip(graphs, texts, strict=True)
        ]

    def _run_script(self, graphs):
        self.batches.append([graph[0][0] for graph in graphs])
        relations = {graph[0][1] for graph in graphs}
        if "block" in relations:
            self.blocked.set()
            assert self.released.wait(TIMEOUT_SECONDS)
        if "crash" in relations:
            raise KeyError(str(graphs))
        if "reject" in relations:
            raise GrasameError("Out of memory.")


def build_body(head, relation="is", triple_count=1, **fields):
    return {"triples": [[head, relation, "x"]] * triple_count, **fields}


def start_request(port, path, body=None, headers=JSON_HEADERS):
    """Send a request to the loopback `port`, and return the connection. A dict is sent as JSON."""
    connection = HTTPConnection("127.0.0.1", port, timeout=TIMEOUT_SECONDS)
    content = json.dumps(body).encode() if isinstance(body, dict) else body
    connection.request("GET" if body is None else "POST", path, content, headers)
    return connection


def read_response(connection):
    with closing(connection):
        response = connection.getresponse()
        record = json.loads(response.read())
        return SimpleNamespace(status=response.status, headers=response.headers, record=record)


def send_request(*arguments, **options):
    return read_response(start_request(*arguments, **options))


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def wait_for_queue_size(port, expected_size):
    wait_until(lambda: send_request(port, "/health").record["queued"] == expected_size)


if __name__ == "__main__":
    # A blocked batch prints a line, and continues when it has read a line of standard input.
    model = ScriptedModel()
    model.blocked = SimpleNamespace(set=lambda: click.echo("blocked"))
    model.released = SimpleNamespace(wait=lambda _: sys.stdin.readline())
    listener = open_listener("127.0.0.1", 0)
    serve_model(model, listener, ServerLimits(), click.echo)
