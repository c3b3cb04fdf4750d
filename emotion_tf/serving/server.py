"""The HTTP side of `emotion-tf serve`: routes, errors, and starting and stopping."""

import json
import socket
from collections.abc import AsyncIterator
from typing import Any

import python_multipart.exceptions
import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import Headers, UploadFile
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from emotion_tf.errors import EmotionError
from emotion_tf.inference.predictor import Predictor
from emotion_tf.serving import rest, web_page
from emotion_tf.serving.admission import Queue
from emotion_tf.serving.limits import MAX_PICTURES, BadRequest, Limits
from emotion_tf.serving.query import Query
from emotion_tf.serving.uploads import Upload, Uploads
from emotion_tf.serving.visitors import Visitors

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data: blob:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}
# How long a stop waits for pictures that are being scored, and for clients to read their answers.
_STOP_SECONDS = 10


class Service:
    """An ASGI application."""

    def __init__(self, model: Predictor, name: str, limits: Limits, visitors: Visitors) -> None:
        self.name, self._model, self._limits, self._visitors = name, model, limits, visitors
        self.queue, self._uploads = Queue(limits), Uploads(model, limits)
        self._page_files = web_page.static_files(name, self._uploads)
        models = ("/v1/models/{name}/versions/{version}", "/v1/models/{name}")
        routes = [
            *(Route(f"{path}:predict", self._predict, methods=["POST"]) for path in models),
            *(Route(f"{path}/metadata", self._metadata) for path in models),
            *(Route(path, self._status) for path in models),
            Route("/predict", self._upload, methods=["POST"]),
            Route("/page/predict", self._page_upload, methods=["POST"]),
            *(Route(path, self._page_file) for path in self._page_files),
        ]
        app = Starlette(routes=routes, exception_handlers=dict.fromkeys((HTTPException, EmotionError), _failure))
        self._app = CORSMiddleware(app, sorted(visitors.origins), ("GET", "POST"))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._visitors.refusal(Headers(scope=scope))
        await (_json({"error": refusal}, 403) if refusal else self._app)(scope, receive, send)

    async def _status(self, request: Request) -> Response:
        self._check_name(request)
        return _json(rest.status())

    async def _metadata(self, request: Request) -> Response:
        self._check_name(request)
        return _json(rest.metadata(self.name, self._model.manifest))

    async def _predict(self, request: Request) -> Response:
        self._check_name(request)
        async with self.queue.admitted(request) as (body, ticket):
            answer = await self.queue.run(lambda: rest.predict(self._model, body, self._limits, ticket.while_wanted))
        return _json(answer)

    async def _upload(self, request: Request) -> Response:
        query = Query.parse(request.query_params.multi_items())
        is_form = request.headers.get("content-type", "").lower().startswith("multipart/form-data")
        async with self.queue.admitted(request) as (body, ticket):
            files = await _form_files(request, body) if is_form else [(None, body)]
            if query.csv:
                table = await self.queue.run(lambda: self._uploads.table(files, query, ticket))
                return Response(table.encode(errors="replace"), headers=_HEADERS, media_type="text/csv")
            records = await self.queue.run(lambda: self._uploads.records(files, query, ticket))
        return _json(records if is_form or "timestamp" in records[0] else records[0])

    async def _page_upload(self, request: Request) -> Response:
        async with self.queue.admitted(request) as (body, ticket):
            answer = await self.queue.run(lambda: web_page.answer(self._uploads, request.query_params, body, ticket))
        return _json(answer)

    async def _page_file(self, request: Request) -> Response:
        text, kind = self._page_files[request.scope["path"]]
        return Response(text, headers=_HEADERS | {"Cache-Control": "no-cache"}, media_type=kind)

    def _check_name(self, request: Request) -> None:
        if (request.path_params["name"], request.path_params.get("version", rest.VERSION)) != (self.name, rest.VERSION):
            raise HTTPException(404, f"Servable not found: this server has version {rest.VERSION} of {self.name}")


async def _form_files(request: Request, body: bytes) -> list[Upload]:
    async def stream() -> AsyncIterator[bytes]:
        yield body

    parser = MultiPartParser(request.headers, stream(), max_files=MAX_PICTURES)  # type: ignore[arg-type]
    parser.spool_max_size = len(body)  # Uploads never touch the disk.
    try:
        form = await parser.parse()
    except (MultiPartException, python_multipart.exceptions.FormParserError, LookupError) as error:
        raise BadRequest(f"the form cannot be read: {error}") from error
    return [(part.filename, await part.read()) for _, part in form.multi_items() if isinstance(part, UploadFile)]


async def _failure(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return _json({"error": error.detail}, error.status_code, dict(error.headers or {}))
    # Anything else is the server's own lack, such as a detector that cannot be downloaded.
    return _json({"error": str(error)}, 400 if isinstance(error, BadRequest) else 503)


def _json(content: Any, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(json.dumps(content), status, _HEADERS | (headers or {}), "application/json")


def listen(host: str, port: int) -> socket.socket:
    """First, so that a port in use is reported before the model loads."""
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise EmotionError(f"cannot listen on {host}, port {port}: {error.strerror}") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class Runner(uvicorn.Server):
    """Turns away what is queued when it stops, where uvicorn alone would work through all of it."""

    def __init__(self, service: Service) -> None:
        quiet: dict[str, Any] = {"log_level": "error", "access_log": False, "ws": "none", "lifespan": "off"}
        # Its own logging set-up would close every handler that the process has.
        super().__init__(uvicorn.Config(service, log_config=None, timeout_graceful_shutdown=_STOP_SECONDS, **quiet))
        self._queue = service.queue

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._queue.close()
        await super().shutdown(sockets)


def run(service: Service, listener: socket.socket) -> None:
    host, port = listener.getsockname()[:2]
    print(f"Serving {service.name} at http://{f'[{host}]' if ':' in host else host}:{port}", flush=True)
    Runner(service).run([listener])
