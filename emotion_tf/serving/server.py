"""The HTTP side of `emotion-tf serve`: routes, limits and errors."""

import contextlib
import dataclasses
import functools
import json
import socket
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import Any, TypeVar

import anyio
import python_multipart.exceptions
import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from emotion_tf.errors import EmotionError
from emotion_tf.inference.predictor import Predictor
from emotion_tf.serving import rest
from emotion_tf.serving.uploads import Upload, Uploads
from emotion_tf.system import parallel

Result = TypeVar("Result")

_PAGE = Path(__file__).with_name("page")
_PAGE_FILES = {
    "/": ("index.html", "text/html"),
    "/page.js": ("page.js", "text/javascript"),
    "/page.css": ("page.css", "text/css"),
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}
_UPLOAD_SECONDS = 120
_SWITCHES = {"true": True, "1": True, "": True, "false": False, "0": False}


@dataclasses.dataclass(frozen=True)
class Limits:
    body_bytes: int
    requests: int


class Service:
    def __init__(self, model: Predictor, name: str, limits: Limits) -> None:
        self.name, self._model, self._limits, self._uploads = name, model, limits, Uploads(model)
        self._held = 0
        # One more than the cores, so that the next picture is decoded by the time a core is free.
        self._workers = anyio.CapacityLimiter(parallel.cores() + 1)
        models = ("/v1/models/{name}/versions/{version}", "/v1/models/{name}")
        routes = [
            *(Route(f"{path}:predict", self._predict, methods=["POST"]) for path in models),
            *(Route(f"{path}/metadata", self._metadata) for path in models),
            *(Route(path, self._status) for path in models),
            Route("/predict", self._upload, methods=["POST"]),
            *(Route(path, _page_file) for path in _PAGE_FILES),
        ]
        self.app = Starlette(routes=routes, exception_handlers=dict.fromkeys((HTTPException, EmotionError), _failure))

    async def _status(self, request: Request) -> Response:
        self._check_name(request)
        return _json(rest.status())

    async def _metadata(self, request: Request) -> Response:
        self._check_name(request)
        return _json(rest.metadata(self.name, self._model.manifest))

    async def _predict(self, request: Request) -> Response:
        self._check_name(request)
        async with self._admitted(request) as body:
            return _json(await self._work(rest.predict, self._model, body))

    async def _upload(self, request: Request) -> Response:
        options = {name: _SWITCHES.get(value.lower()) for name, value in request.query_params.items()}
        if None in options.values() or options.keys() - {"people", "draw", "explain", "csv"}:
            raise rest.BadRequest("expected only people, draw, explain and csv in the query, each true or false")
        people, draw, explain = (bool(options.get(name)) for name in ("people", "draw", "explain"))
        async with self._admitted(request) as body:
            is_form = request.headers.get("content-type", "").lower().startswith("multipart/form-data")
            files = await _form_files(request, body) if is_form else [(None, body)]
            if options.get("csv"):
                table = await self._work(self._uploads.table, files, people)
                return Response(table.encode(errors="replace"), headers=_HEADERS, media_type="text/csv")
            records = await self._work(self._uploads.records, files, people, draw, explain)
            return _json(records if is_form else records[0])

    def _check_name(self, request: Request) -> None:
        if (request.path_params["name"], request.path_params.get("version", rest.VERSION)) != (self.name, rest.VERSION):
            raise HTTPException(404, f"Servable not found: this server has version {rest.VERSION} of {self.name}")

    @contextlib.asynccontextmanager
    async def _admitted(self, request: Request) -> AsyncIterator[bytes]:
        """Holds a place in the queue from before the body is read, so that the limits bound memory too."""
        limit = self._limits.body_bytes
        too_large = HTTPException(413, f"the body is over the limit of {limit >> 20} MB")
        if int(request.headers.get("content-length", 0)) > limit:
            raise too_large
        if self._held >= self._limits.requests:
            raise HTTPException(429, "the queue is full: try again shortly", {"Retry-After": "1"})
        self._held += 1
        try:
            chunks, size = [], 0
            try:
                with anyio.fail_after(_UPLOAD_SECONDS):
                    async for chunk in request.stream():
                        if (size := size + len(chunk)) > limit:
                            raise too_large
                        chunks.append(chunk)
            except (TimeoutError, ClientDisconnect):
                raise HTTPException(408, "the body did not arrive whole") from None
            body, chunks = b"".join(chunks), []
            yield body
        finally:
            self._held -= 1

    async def _work(self, function: Callable[..., Result], *arguments: object) -> Result:
        return await anyio.to_thread.run_sync(functools.partial(function, *arguments), limiter=self._workers)


async def _form_files(request: Request, body: bytes) -> list[Upload]:
    async def stream() -> AsyncIterator[bytes]:
        yield body

    parser = MultiPartParser(request.headers, stream(), max_files=rest.MAX_PICTURES)  # type: ignore[arg-type]
    parser.spool_max_size = len(body)  # Uploads never touch the disk.
    try:
        form = await parser.parse()
    except (MultiPartException, python_multipart.exceptions.FormParserError, LookupError) as error:
        raise rest.BadRequest(f"the form cannot be read: {error}") from error
    return [(part.filename, await part.read()) for _, part in form.multi_items() if isinstance(part, UploadFile)]


async def _page_file(request: Request) -> Response:
    name, kind = _PAGE_FILES[request.scope["path"]]
    return Response((_PAGE / name).read_bytes(), headers=_HEADERS, media_type=kind)


async def _failure(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return _json({"error": error.detail}, error.status_code, dict(error.headers or {}))
    # Anything else is the server's own lack, such as a detector that cannot be downloaded.
    return _json({"error": str(error)}, 400 if isinstance(error, rest.BadRequest) else 503)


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


def run(service: Service, listener: socket.socket) -> None:
    host, port = listener.getsockname()[:2]
    print(f"Serving {service.name} at http://{f'[{host}]' if ':' in host else host}:{port}", flush=True)
    uvicorn.Server(uvicorn.Config(service.app, log_level="error", access_log=False, ws="none")).run([listener])
