"""The FastAPI application: its endpoints, and the dispatch of requests to batchers."""

import asyncio
import json
import math
import traceback
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import TYPE_CHECKING, Any

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel

from grasame_dgl import __version__
from grasame_dgl.errors import GrasameError
from grasame_dgl.observer import logger
from grasame_dgl.serving.batching import Batcher
from grasame_dgl.serving.parsing import parse_request
from grasame_dgl.serving.schemas import (
    ErrorResponse,
    GenerateRequest,
    GenerateResponse,
    HealthResponse,
    VerifyRequest,
    VerifyResponse,
)
from grasame_dgl.serving.settings import ServerLimits

if TYPE_CHECKING:
    from grasame_dgl.graph_to_text.pipeline import GraphToText

type _Record = dict[str, object]

_LARGE_QUEUE_DIVISOR = 16
_ERROR_DESCRIPTIONS = {
    400: "The body is not valid JSON.",
    408: "The body did not arrive in time.",
    413: "The body or the triple count exceeds its limit.",
    415: "The content type is not application/json.",
    422: "A field is missing, unknown, invalid or too long.",
    500: "The model failed on this request.",
    503: "The queue is full.",
}


class _BatchedEndpoint[BodyT: GenerateRequest]:
    """Answers requests in batches. Large requests have their own queue and worker thread."""

    def __init__(
        self,
        schema: type[BodyT],
        process_batch: Callable[[list[BodyT]], list[_Record]],
        batch_size: int,
        limits: ServerLimits,
    ) -> None:
        self._schema, self._limits = schema, limits
        large_queue_size = math.ceil(limits.max_queue / _LARGE_QUEUE_DIVISOR)
        self.batchers = {
            "regular": Batcher(process_batch, batch_size, limits.max_queue),
            "large": Batcher(process_batch, 1, large_queue_size),
        }

    async def handle_request(self, request: Request) -> Response:
        body = await parse_request(request, self._schema, self._limits)
        size_class = "large" if body.is_large else "regular"
        batcher = self.batchers[size_class]
        try:
            future = batcher.submit_item(body)
        except asyncio.QueueFull:
            detail = (
                f"The queue for {size_class} requests is full, with {batcher.max_queue_size} "
                "waiting. Retry later."
            )
            raise HTTPException(503, detail, {"Retry-After": "1"}) from None
        # After the body, the only possible ASGI message is the client's disconnect.
        disconnect: asyncio.Future[Any] = asyncio.ensure_future(request.receive())
        try:
            await asyncio.wait([future, disconnect], return_when=asyncio.FIRST_COMPLETED)
            if not future.done():
                return Response(status_code=408)
            return JSONResponse(({} if body.id is None else {"id": body.id}) | future.result())
        except GrasameError as error:
            raise HTTPException(422, str(error)) from None
        except Exception as error:
            # The exception's message can quote the request, so only its frames are logged.
            frames = "".join(traceback.format_tb(error.__traceback__)).rstrip()
            logger.error("A request failed with %s:\n%s", type(error).__name__, frames)
            raise HTTPException(500, _ERROR_DESCRIPTIONS[500]) from None
        finally:
            future.cancel()
            disconnect.cancel()


def create_app(model: "GraphToText", limits: ServerLimits) -> FastAPI:
    """Return the application that serves `model`. `/verify` uses the model's verifier."""

    def generate_records(bodies: list[GenerateRequest]) -> list[_Record]:
        return [result.to_record() for result in model.describe([body.triples for body in bodies])]

    def verify_records(bodies: list[VerifyRequest]) -> list[_Record]:
        assert model.verifier
        graphs, texts = [body.triples for body in bodies], [body.text for body in bodies]
        return [result.to_record() for result in model.verifier.verify(graphs, texts)]

    batch_size = model.generator.batch_size
    generation = _BatchedEndpoint(GenerateRequest, generate_records, batch_size, limits)
    verification = _BatchedEndpoint(VerifyRequest, verify_records, batch_size, limits)
    batchers: list[Batcher[Any, _Record]] = [
        *generation.batchers.values(),
        *verification.batchers.values(),
    ]

    @asynccontextmanager
    async def start_workers(_: FastAPI) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            for batcher in batchers:
                await stack.enter_async_context(batcher.start_worker())
            yield

    app = FastAPI(
        title="grasame-dgl",
        version=__version__,
        lifespan=start_workers,
        exception_handlers={HTTPException: _format_error},
        # The interactive pages load scripts from a CDN.
        docs_url=None,
        redoc_url=None,
        # OpenTelemetry would export URLs and exception messages, which can contain user text.
        telemetry={"tracing": False, "logs": False},
    )

    @app.post("/generate", **_describe_operation(GenerateRequest, GenerateResponse))
    async def generate_text(request: Request) -> Response:
        """Generate a text for one graph."""
        return await generation.handle_request(request)

    @app.post("/verify", **_describe_operation(VerifyRequest, VerifyResponse))
    async def verify_text(request: Request) -> Response:
        """Check that a text states each triple of its graph, and nothing else."""
        if model.verifier is None:
            raise HTTPException(404, "/verify is disabled, because the server has verify=false.")
        return await verification.handle_request(request)

    @app.get("/health")
    async def get_health() -> HealthResponse:
        """Report that the model is loaded. This request is never queued."""
        return HealthResponse(
            status="ok",
            version=__version__,
            verify=model.verifier is not None,
            queued=sum(batcher.queue_size for batcher in batchers),
        )

    return app


def _describe_operation(request: type[BaseModel], response: type[BaseModel]) -> dict[str, Any]:
    """Return the OpenAPI arguments of a route that parses its own body."""
    content = {"application/json": {"schema": request.model_json_schema()}}
    return {
        "response_model": response,
        "responses": {
            status: {"model": ErrorResponse, "description": description}
            for status, description in _ERROR_DESCRIPTIONS.items()
        },
        "openapi_extra": {"requestBody": {"required": True, "content": content}},
    }


async def _format_error(_: Request, error: HTTPException) -> Response:
    # `detail` can quote a lone surrogate, which only ASCII-escaped JSON can represent.
    content = json.dumps({"detail": error.detail})
    return Response(content, error.status_code, error.headers, "application/json")
