"""The `serve` benchmark: the server's rate against the batch rate, and its memory over time."""

import json
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPException
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import psutil
from pydantic import Field

from grasame_dgl.benchmarks.catalogue import Request, Summary
from grasame_dgl.data.corpus import subsample_examples
from grasame_dgl.data.example import Example
from grasame_dgl.data.sources import open_corpus
from grasame_dgl.errors import GrasameError, import_optional
from grasame_dgl.graph_to_text.run import GraphToTextRun
from grasame_dgl.utils.config import StrictSettings, validate_settings
from grasame_dgl.utils.files import write_json
from grasame_dgl.utils.hub import BUILT_IN_NAME

_DEFAULT_DATA = Path(__file__).with_name("open_domain") / "graphs" / "dev.jsonl"
_CLIENT_COUNT = 32
_MEMORY_SAMPLE_COUNT = 10
_TIMEOUT_SECONDS = 600
_SMOKE_SETTINGS = {"requests": 80, "graphs": 40}


class ServeSettings(StrictSettings):
    """The benchmark's own settings. Any other key is a generation setting, such as `beams`."""

    run: str = BUILT_IN_NAME
    """The run to serve."""
    requests: int = Field(5000, ge=_CLIENT_COUNT)
    """The number of timed requests."""
    graphs: int = Field(512, ge=_CLIENT_COUNT)
    """The largest number of distinct graphs, through which the requests cycle."""


class LoadResult(NamedTuple):
    """The outcome of a series of requests.

    Attributes:
        records: The response to each request, or None if it failed.
        resident_megabytes: The server's memory, by the number of requests sent before the sample.
    """

    records: list[dict[str, Any] | None]
    resident_megabytes: dict[int, float]


class ServeRunner:
    """Times `grasame-dgl serve` with 32 loopback clients, between two passes of `generate`.

    Raises:
        GrasameError: A setting or the run is invalid, or the extra `serve` is not installed.
    """

    def __init__(self, request: Request) -> None:
        import_optional("fastapi", "serve")
        is_smoke = request.scale == "smoke"
        self._request, self._overrides = request, dict(request.settings)
        own_keys = self._overrides.keys() & ServeSettings.model_fields.keys()
        own_settings = {key: self._overrides.pop(key) for key in own_keys}
        defaults = _SMOKE_SETTINGS if is_smoke else {}
        self._settings = validate_settings(ServeSettings, {**defaults, **own_settings})
        GraphToTextRun.open(self._settings.run).resolve_generation_settings(self._overrides)
        self._path = request.out / f"serve{'-smoke' * is_smoke}.json"

    def estimate(self) -> str:
        return f"Requests to send: {self._settings.requests:,}, from {_CLIENT_COUNT} clients."

    def run(self) -> None:
        from grasame_dgl.graph_to_text.pipeline import GraphToText

        settings, examples = self._settings, self._read_examples()
        model = GraphToText.load(settings.run, **self._overrides)
        model.generate(examples[:_CLIENT_COUNT])
        batch_seconds = batch_cpu_seconds = 0.0

        def time_batch_pass() -> list[str]:
            nonlocal batch_seconds, batch_cpu_seconds
            start_time, start_cpu_time = time.perf_counter(), time.process_time()
            texts = model.generate(examples)
            batch_seconds += time.perf_counter() - start_time
            batch_cpu_seconds += time.process_time() - start_cpu_time
            return texts

        with start_server(settings.run, self._overrides) as (server, address):
            send_requests(server, address, examples, _CLIENT_COUNT)
            expected_texts = time_batch_pass()
            start_time, start_cpu_time = time.perf_counter(), sum(server.cpu_times()[:2])
            load = send_requests(server, address, examples, settings.requests)
            server_seconds = time.perf_counter() - start_time
            server_cpu_seconds = sum(server.cpu_times()[:2]) - start_cpu_time
            time_batch_pass()
        responses = {index: record for index, record in enumerate(load.records) if record}
        write_json(
            self._path,
            {
                "run": settings.run,
                "settings": self._overrides,
                "data": self._request.data or "the open-domain dev split",
                "hardware": str(model.generator.model.hardware),
                "graphs": len(examples),
                "requests": settings.requests,
                "failed_requests": settings.requests - len(responses),
                "mismatched_responses": sum(
                    (record["id"], record["text"]) != (index, expected_texts[index % len(examples)])
                    for index, record in responses.items()
                ),
                "batch_rate": 2 * len(examples) / batch_seconds,
                "batch_cpu_rate": 2 * len(examples) / batch_cpu_seconds,
                "server_rate": len(responses) / server_seconds,
                "server_cpu_rate": len(responses) / server_cpu_seconds,
                "resident_megabytes": sorted(load.resident_megabytes.items()),
            },
        )

    def summary(self) -> Summary:
        title, header = f"The server with {_CLIENT_COUNT} loopback clients", ["Figure", "Value"]
        if not self._path.exists():
            return Summary(title, header, [], ["Not run."])
        result = json.loads(self._path.read_bytes())
        rows = [
            ["Batch, graphs/s", f"{result['batch_rate']:.1f}"],
            ["Server, graphs/s", f"{result['server_rate']:.1f}"],
            ["Share of the batch rate", f"{result['server_rate'] / result['batch_rate']:.0%}"],
            ["Share by CPU time", f"{result['server_cpu_rate'] / result['batch_cpu_rate']:.0%}"],
            ["Failed requests", str(result["failed_requests"])],
            ["Responses that differ from the batch", str(result["mismatched_responses"])],
            *(
                [f"Resident MB after {request_count:,} requests", f"{megabytes:.0f}"]
                for request_count, megabytes in result["resident_megabytes"]
            ),
        ]
        note = "Run {run}, {graphs} graphs of {data}, on {hardware}.".format(**result)
        return Summary(title, header, rows, [note])

    def _read_examples(self) -> list[Example]:
        """Return distinct graphs, since a batch decodes a repeated graph only once."""
        corpus = open_corpus(self._request.data or _DEFAULT_DATA, self._request.selection)
        distinct = {example.triples: example for example in corpus.read()}
        if len(distinct) < _CLIENT_COUNT:
            raise GrasameError(
                f"--data has {len(distinct)} distinct graphs; expected at least {_CLIENT_COUNT}."
            )
        return subsample_examples(list(distinct.values()), self._settings.graphs)


@contextmanager
def start_server(run: str, settings: Mapping[str, object]) -> Iterator[tuple[psutil.Process, str]]:
    """Run `serve` on a free loopback port, and yield its process and its `host:port`.

    Raises:
        GrasameError: The server exited before it was ready.
    """
    command = [sys.executable, "-m", "grasame_dgl", "serve", "--port=0", f"--run={run}"]
    command += [
        f"--set={key}={'null' if value is None else value}" for key, value in settings.items()
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        # SIGTERM's default action would skip the `finally` block and leave the server running.
        previous_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            assert process.stdout
            if not (url := process.stdout.readline().strip()):
                raise GrasameError(f"The server exited with status {process.wait()} at startup.")
            yield psutil.Process(process.pid), urlsplit(url).netloc
        finally:
            process.terminate()
            signal.signal(signal.SIGTERM, previous_handler)


def send_requests(
    server: psutil.Process, address: str, examples: Sequence[Example], request_count: int
) -> LoadResult:
    """Post `examples` cyclically from 32 clients. Each has one request in flight."""
    result = LoadResult([None] * request_count, {})
    indices, sample_interval = count(), request_count // _MEMORY_SAMPLE_COUNT

    def sample_memory(sent_count: int) -> None:
        result.resident_megabytes[sent_count] = server.memory_info().rss / 1e6

    def run_client(_: int) -> None:
        with closing(HTTPConnection(address, timeout=_TIMEOUT_SECONDS)) as connection:
            while (index := next(indices)) < request_count:
                if index % sample_interval == 0:
                    sample_memory(index)
                record = {"id": index, "triples": examples[index % len(examples)].triples}
                headers = {"Content-Type": "application/json"}
                try:
                    connection.request("POST", "/generate", json.dumps(record).encode(), headers)
                    response = connection.getresponse()
                    body = response.read()
                    result.records[index] = json.loads(body) if response.status == 200 else None
                except (OSError, HTTPException):
                    connection.close()

    with ThreadPoolExecutor(_CLIENT_COUNT) as executor:
        list(executor.map(run_client, range(_CLIENT_COUNT)))
    sample_memory(request_count)
    return result
