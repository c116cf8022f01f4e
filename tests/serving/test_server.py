"""The server as a process: its address, its log and its shutdown."""

import signal
import socket
import subprocess
import sys
from contextlib import closing

import pytest
import serving_support
from serving_support import (
    TIMEOUT_SECONDS,
    build_body,
    read_response,
    send_request,
    start_request,
    wait_for_queue_size,
    wait_until,
)

from grasame_dgl.serving.server import open_listener


@pytest.fixture
def server():
    """A process that serves the scripted model, and its port."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [sys.executable, serving_support.__file__]
    with subprocess.Popen(command, text=True, **pipes) as process:
        try:
            yield process, int(process.stdout.readline().rpartition(":")[2])
        finally:
            process.kill()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM handlers")
def test_sigterm_finishes_running_and_queued_requests(server):
    process, port = server
    connections = [start_request(port, "/generate", build_body("0", "block"))]
    assert process.stdout.readline() == "blocked\n"
    connections += [start_request(port, "/generate", build_body(str(n))) for n in range(1, 32)]
    wait_for_queue_size(port, 31)
    with closing(start_request(port, "/health")) as idle_connection:
        idle_connection.getresponse().read()
        process.send_signal(signal.SIGTERM)

        def is_refusing_connections():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) != 0

        wait_until(is_refusing_connections)
        assert process.poll() is None
        assert process.communicate("continue\n", TIMEOUT_SECONDS) == ("", "")
    heads = [read_response(connection).record["text"].split()[0] for connection in connections]
    assert (heads, process.returncode) == (list(map(str, range(32))), 0)


def test_log_has_no_user_text(server):
    process, port = server
    requests = [
        ("/generate?q=SECRET", build_body("SECRET"), 200),
        ("/SECRET", None, 404),
        ("/generate", b'{"SECRET', 400),
        ("/generate", {"triples": [["SECRET"]]}, 422),
        ("/generate", build_body("a", SECRET="SECRET"), 422),
        ("/verify", build_body("a", text=["SECRET"]), 422),
        ("/verify", build_body("SECRET", "crash", text="SECRET"), 500),
        ("/generate", build_body("SECRET", "crash"), 500),
    ]
    for path, body, expected_status in requests:
        assert send_request(port, path, body).status == expected_status
    process.terminate()
    log = "".join(process.communicate(timeout=TIMEOUT_SECONDS))
    assert log.count("A request failed with KeyError") == 2
    assert "SECRET" not in log


def test_command_defaults_to_loopback_and_reports_used_port(run_cli):
    with open_listener("127.0.0.1", 0) as listener:
        port = listener.getsockname()[1]
        result = run_cli("serve", "--port", port, expect_success=False)
    assert f"Cannot listen on --host '127.0.0.1' --port {port}" in result.stderr


def test_command_names_missing_extra(run_cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert "grasame-dgl[serve]" in run_cli("serve", "--port=0", expect_success=False).stderr
