"""The HTTP behavior of a loopback server that has a scripted model."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from serving_support import (
    JSON_HEADERS,
    TIMEOUT_SECONDS,
    ScriptedModel,
    build_body,
    read_response,
    send_request,
    start_request,
    wait_for_queue_size,
)

from grasame_dgl.serving.schemas import GenerateResponse, VerifyResponse
from grasame_dgl.serving.server import create_server, open_listener
from grasame_dgl.serving.settings import ServerLimits


@pytest.fixture
def model():
    return ScriptedModel()


@pytest.fixture
def start_server(model):
    """A function that serves `model` in a thread with the given limits, and returns the port."""

    def start_thread(**limits):
        listener = stack.enter_context(open_listener("127.0.0.1", 0))
        server = create_server(model, ServerLimits(**limits))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        stack.callback(thread.join, TIMEOUT_SECONDS)
        stack.callback(setattr, server, "should_exit", True)
        return listener.getsockname()[1]

    with ExitStack() as stack:
        yield start_thread
        model.released.set()


def block_worker(port, model, path="/generate", **fields):
    connection = start_request(port, path, build_body("first", "block", **fields))
    assert model.blocked.wait(TIMEOUT_SECONDS)
    return connection


def test_32_concurrent_clients_each_receive_their_own_responses(start_server, model):
    port = start_server()

    def check_request(index):
        head = f"entity{index}"
        if index % 3:
            body = build_body(head, triple_count=1 if index % 10 else 17, id=index)
            record = send_request(port, "/generate", body).record
            assert record["text"] == f"{head} is x"
        else:
            record = send_request(port, "/verify", build_body(head, id=index, text=head)).record
            assert record["unsupported_words"] == [head]
        assert (record["id"], record["verdicts"][0]["triple"][0]) == (index, head)

    with ThreadPoolExecutor(32) as executor:
        list(executor.map(check_request, range(320)))
    heads = [head for batch in model.batches for head in batch]
    assert sorted(heads) == sorted(f"entity{index}" for index in range(320))


def test_waiting_requests_are_batched_up_to_batch_size(start_server, model):
    port = start_server()
    connections = [block_worker(port, model)]
    connections += [start_request(port, "/generate", build_body(f"e{n}")) for n in range(20)]
    wait_for_queue_size(port, 20)
    model.released.set()
    assert [read_response(connection).status for connection in connections] == [200] * 21
    assert list(map(len, model.batches)) == [1, 16, 4]


def test_failing_request_does_not_fail_its_batch(start_server, model):
    port = start_server()
    first = block_worker(port, model)
    relations = ["is", "crash", "is", "is", "reject", "is", "is"]
    connections = [
        start_request(port, "/generate", build_body(f"e{index}", relation))
        for index, relation in enumerate(relations)
    ]
    wait_for_queue_size(port, len(relations))
    model.released.set()
    responses = list(map(read_response, [*connections, first]))
    assert len(model.batches[1]) == len(relations)
    assert [response.status for response in responses] == [200, 500, 200, 200, 422, 200, 200, 200]
    assert [responses[n].record["text"] for n in (0, 2, 6)] == ["e0 is x", "e2 is x", "e6 is x"]
    assert responses[1].record == {"detail": "The model failed on this request."}


@pytest.mark.parametrize(
    ("path", "fields"),
    [
        ("/generate", {"triple_count": 17}),
        ("/generate", {"triples": [["a" * 500, "block", "b" * 500]]}),
        ("/verify", {"text": "word " * 500}),
    ],
    ids=["many triples", "long values", "long text"],
)
def test_large_requests_do_not_block_regular_ones(start_server, model, path, fields):
    port = start_server(max_queue=16)
    large_body = build_body("second", **fields)
    connections = [block_worker(port, model, path, **fields), start_request(port, path, large_body)]
    wait_for_queue_size(port, 1)
    assert "large requests is full" in send_request(port, path, large_body).record["detail"]
    assert send_request(port, "/generate", build_body("a")).status == 200
    assert send_request(port, "/verify", build_body("a", text="a")).status == 200
    model.released.set()
    assert [read_response(connection).status for connection in connections] == [200, 200]


def test_full_queue_returns_503_and_disconnect_dequeues_request(start_server, model):
    port = start_server(max_queue=2)
    running = block_worker(port, model)
    kept, abandoned = (start_request(port, "/generate", build_body(h)) for h in ("kept", "gone"))
    wait_for_queue_size(port, 2)
    response = send_request(port, "/generate", build_body("refused"))
    assert (response.status, response.headers["Retry-After"]) == (503, "1")
    running.close()
    abandoned.close()
    wait_for_queue_size(port, 1)
    model.released.set()
    assert read_response(kept).status == 200
    assert model.batches == [["first"], ["kept"]]


def test_invalid_requests_get_4xx_with_cause(start_server, model):
    port = start_server(max_triples=3, max_body_bytes=30_000)
    cases = [
        ("/generate", b'{"triples": ', 400, "not valid JSON"),
        ("/generate", b'{"triples": "\xff"}', 400, "not valid JSON"),
        ("/generate", b'{"triples": ["a|b|c"], "triples": ["d|e|f"]}', 400, "triples"),
        ("/generate", b" " * 30_001, 413, "--max-body-bytes 30000"),
        ("/generate", build_body("a", triple_count=4), 413, "--max-triples 3"),
        ("/generate", b"[]", 422, "Expected an object"),
        ("/generate", {}, 422, "triples: Field required"),
        ("/generate", {"triples": []}, 422, "at least 1 item"),
        ("/generate", {"triples": "a | b | c"}, 422, "valid list"),
        ("/generate", {"triples": [["a", "\ud800"]]}, 422, "triples.0: a triple has three parts"),
        ("/generate", build_body(" "), 422, "the head is empty"),
        ("/generate", build_body(None), 422, "the head must be text"),
        ("/generate", build_body("a" * 501), 422, "triples.0.0: String should have at most 500"),
        ("/generate", build_body("a", beams=5), 422, "beams: Extra inputs"),
        ("/generate", build_body("a", id="\ud800"), 422, "id"),
        ("/verify", build_body("a"), 422, "text: Field required"),
        ("/verify", build_body("a", text="\ud800"), 422, "text"),
        ("/verify", build_body("a", text="a" * 20_001), 422, "at most 20000"),
        ("/generate", None, 405, "Method Not Allowed"),
    ]
    for path, body, expected_status, expected_detail in cases:
        response = send_request(port, path, body)
        assert response.status == expected_status, response.record
        assert expected_detail in response.record["detail"]
    chunked_body = iter([b" " * 16_000] * 2)
    assert send_request(port, "/generate", chunked_body).status == 413
    assert send_request(port, "/generate", build_body("a"), headers={}).status == 415
    assert model.batches == []
    assert send_request(port, "/generate", build_body("a" * 500, triple_count=3)).status == 200


def test_stalled_upload_gets_408(start_server):
    port = start_server(body_timeout_seconds=0.05)
    response = send_request(port, "/generate", b"{", JSON_HEADERS | {"Content-Length": "9"})
    assert response.status == 408


def test_triples_have_same_forms_and_numbers_as_in_files(start_server):
    port = start_server()
    triples = ['["Győr", "price", 1.50]', '"Győr | price | 1.50"']
    triples.append('{"subject": " Győr", "predicate": "price", "object": 1.50}')
    for triple in triples:
        body = f'\ufeff{{"triples": [{triple}]}}'.encode()
        assert send_request(port, "/generate", body).record["text"] == "Győr price 1.50"


def test_openapi_document_matches_responses(start_server):
    port = start_server()
    paths = send_request(port, "/openapi.json").record["paths"]
    assert paths.keys() == {"/generate", "/verify", "/health"}
    for path, response_schema in (("/generate", GenerateResponse), ("/verify", VerifyResponse)):
        schema = paths[path]["post"]["requestBody"]["content"]["application/json"]["schema"]
        assert "$ref" not in str(schema)
        body = {key: schema["properties"][key]["examples"][0] for key in schema["required"]}
        record = send_request(port, path, body | {"id": "a"}).record
        assert response_schema.model_validate(record).model_dump(mode="json") == record


def test_verify_is_disabled_without_verifier(start_server, model):
    model.verifier = None
    port = start_server()
    response = send_request(port, "/verify", build_body("a", text="a"))
    assert (response.status, send_request(port, "/health").record["verify"]) == (404, False)
    assert "verify=false" in response.record["detail"]
