"""The HTTP listener."""

import asyncio
import os
import signal
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

import uvicorn
from starlette.types import ASGIApp

from bot.errors import UserError


@contextmanager
def listening(host: str, port: int) -> Iterator[list[socket.socket]]:
    """The last socket can be reached over loopback, which the local workspace needs."""
    sockets = [_bind(host, port)]
    try:
        address, port = sockets[0].getsockname()[:2]
        if address not in ("127.0.0.1", "0.0.0.0"):
            sockets.append(_bind("127.0.0.1", port))
        yield sockets
    finally:
        for each in sockets:
            each.close()


def _bind(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown host"
        raise UserError(
            f"Can't listen on {host}:{port}: {reason}. Choose another with --host or --port."
        ) from None
    # asyncio leaves Nagle's delay on for sockets made this way, which costs 40 ms a request.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # `told_to_stop` takes them, so that the parts stop in order


@asynccontextmanager
async def serving(app: ASGIApp, sockets: list[socket.socket]) -> AsyncIterator[None]:
    config = uvicorn.Config(
        app,
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        timeout_graceful_shutdown=5,
    )
    server = _Server(config)
    task = asyncio.create_task(server.serve(sockets))
    try:
        yield
    finally:
        server.should_exit = True
        await task


def told_to_stop() -> asyncio.Event:
    told = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, told.set)
    return told
