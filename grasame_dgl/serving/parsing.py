"""Reads and validates a request body, within the server's limits."""

import asyncio
import json

from fastapi import HTTPException, Request
from pydantic import ValidationError
from starlette.requests import ClientDisconnect

from grasame_dgl.data.readers.json import reject_duplicate_keys
from grasame_dgl.errors import GrasameError, summarize_error
from grasame_dgl.serving.schemas import GenerateRequest
from grasame_dgl.serving.settings import ServerLimits


async def parse_request[BodyT: GenerateRequest](
    request: Request, schema: type[BodyT], limits: ServerLimits
) -> BodyT:
    """Return the body of `request` as an instance of `schema`.

    Raises:
        HTTPException: The body is invalid or exceeds `limits`. The status is 4xx.
    """
    # A web page can send other content types to a loopback address without a CORS preflight.
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if media_type != "application/json":
        raise HTTPException(415, "Send the header Content-Type: application/json.")
    body = await _read_body(request, limits)
    try:
        # As a float, 1.50 would lose its last digit in the text.
        record = json.loads(body, parse_float=str, object_pairs_hook=reject_duplicate_keys)
    except KeyError as error:
        raise HTTPException(400, f"An object has the duplicate key {error!s:.60}.") from None
    except (ValueError, RecursionError) as error:
        raise HTTPException(400, f"The body is not valid JSON: {summarize_error(error)}") from None
    if not isinstance(record, dict):
        raise HTTPException(
            422, 'Expected an object: {"triples": [["Madrid", "country", "Spain"]]}'
        )
    if isinstance(triples := record.get("triples"), list) and len(triples) > limits.max_triples:
        raise HTTPException(
            413,
            f"The graph has {len(triples):,} triples, which exceeds --max-triples "
            f"{limits.max_triples}. Split it into several requests.",
        )
    try:
        return schema.model_validate(record)
    except GrasameError as error:
        raise HTTPException(422, str(error)) from None
    except ValidationError as error:
        first_error = error.errors()[0]
        location = ".".join(map(str, first_error["loc"])) or "body"
        raise HTTPException(422, f"{location:.60}: {first_error['msg']}.") from None


async def _read_body(request: Request, limits: ServerLimits) -> bytearray:
    body = bytearray()
    try:
        # Without a timeout, a stalled upload would block a graceful shutdown indefinitely.
        async with asyncio.timeout(limits.body_timeout_seconds):
            async for chunk in request.stream():
                body += chunk
                if len(body) > limits.max_body_bytes:
                    detail = f"The body exceeds --max-body-bytes {limits.max_body_bytes}."
                    raise HTTPException(413, detail)
    except (TimeoutError, ClientDisconnect):
        detail = f"The body was incomplete after {limits.body_timeout_seconds:g} seconds."
        raise HTTPException(408, detail, {"Connection": "close"}) from None
    return body
