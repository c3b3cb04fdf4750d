"""The server's queue: who gets a place, and how work ends when nobody waits for it any more."""

import asyncio
import contextlib
import threading
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from typing import TypeVar

import anyio
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request

from emotion_tf.serving.limits import Limits
from emotion_tf.system import parallel

Item = TypeVar("Item")
Result = TypeVar("Result")

_UPLOAD_SECONDS = 120


class Ticket:
    """One request's claim on the cores. A thread cannot be interrupted, so its work asks between pictures."""

    def __init__(self) -> None:
        self.scope, self._withdrawn = anyio.CancelScope(), threading.Event()

    def withdraw(self) -> None:
        self._withdrawn.set()
        self.scope.cancel()

    def while_wanted(self, items: Iterable[Item]) -> Iterator[Item]:
        for item in items:
            if self._withdrawn.is_set():
                raise _stopping()
            yield item


class Queue:
    def __init__(self, limits: Limits) -> None:
        self._limits, self._closed = limits, False
        self._tickets: set[Ticket] = set()
        # One more than the cores, so that the next picture is decoded by the time a core is free.
        self._workers = anyio.CapacityLimiter(parallel.cores() + 1)

    def __len__(self) -> int:
        return len(self._tickets)

    def close(self) -> None:
        self._closed = True
        for ticket in self._tickets:
            ticket.withdraw()

    @contextlib.asynccontextmanager
    async def admitted(self, request: Request) -> AsyncIterator[tuple[bytes, Ticket]]:
        """Holds a place from before the body is read, so that the limits bound memory too."""
        self._check_length(int(request.headers.get("content-length", 0)))
        if self._closed:
            raise _stopping()
        if len(self) >= self._limits.queue:
            raise HTTPException(429, "the queue is full: try again shortly", {"Retry-After": "1"})
        self._tickets.add(ticket := Ticket())
        try:
            with ticket.scope, contextlib.ExitStack() as stack:
                body = await self._body(request)
                stack.callback(asyncio.create_task(_withdraw_on_leaving(request, ticket)).cancel)
                yield body, ticket
        except asyncio.CancelledError:  # The server has stopped waiting for a thread, such as one that downloads.
            raise _stopping() from None
        finally:
            self._tickets.remove(ticket)
        if ticket.scope.cancelled_caught:
            raise _stopping()

    async def run(self, work: Callable[[], Result]) -> Result:
        """Waiting for a worker ends with the ticket. Work that has begun keeps its worker until it returns."""
        return await anyio.to_thread.run_sync(work, limiter=self._workers)

    async def _body(self, request: Request) -> bytes:
        chunks, size = [], 0
        try:
            with anyio.fail_after(_UPLOAD_SECONDS):
                async for chunk in request.stream():
                    self._check_length(size := size + len(chunk))
                    chunks.append(chunk)
        except (TimeoutError, ClientDisconnect):
            raise HTTPException(408, "the body did not arrive whole") from None
        return b"".join(chunks)

    def _check_length(self, size: int) -> None:
        if size > self._limits.body_bytes:
            raise HTTPException(413, f"the body is over the limit of {self._limits.max_megabytes} MB (--max_megabytes)")


async def _withdraw_on_leaving(request: Request, ticket: Ticket) -> None:
    await request.receive()  # After the body, the only message left is that the client has gone.
    ticket.withdraw()


def _stopping() -> HTTPException:
    """A client that has left never reads it."""
    return HTTPException(503, "the server is stopping")
