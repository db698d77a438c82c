"""Serves the page's files and its WebSocket, on a thread of its own."""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from pathlib import Path

from aiohttp import WSMsgType, web

from stct_ros.web.access import Gate
from stct_ros.web.robot import Robot
from stct_ros.web.viewer import Viewer

FILES = {
    "/": ("page.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
} | {f"/{path.name}": (path.name, "text/javascript") for path in Path(__file__).parent.glob("*.js")}
HEADERS = {
    # In another site's frame, the page's buttons could be pressed by a trick.
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
MAX_VIEWERS, MAX_MESSAGE_BYTES = 16, 4096
TOKEN_SECONDS, CLOSE_SECONDS = 5.0, 0.3
BAD_TOKEN, FULL = 4401, 4429  # close codes, which page.js knows

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


class Server:
    """The files are public. Video and commands pass only the socket, after the token."""

    def __init__(self, robot: Robot, token: str) -> None:
        """Raises ValueError with the reason if it cannot serve."""
        address, port = robot.rules.address, robot.rules.port
        self._robot, self._gate = robot, Gate(address, token)
        self._loop = asyncio.new_event_loop()
        try:
            port = self._loop.run_until_complete(self._open(address, port))
        except OSError as error:
            raise ValueError(f"cannot serve on {address}, port {port}: {error.strerror}") from error
        self.url = f"http://{f'[{address}]' if ':' in address else address}:{port}/"
        threading.Thread(target=self._loop.run_forever, name="server", daemon=True).start()

    async def _open(self, address: str, port: int) -> int:
        @web.middleware
        async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
            if refusal := self._gate.refusal(request.host, request.headers.get("Origin")):
                raise web.HTTPForbidden(text=refusal)
            return await handler(request)

        application = web.Application(middlewares=[guard])
        application.add_routes([web.get(path, _file) for path in FILES])
        application.add_routes([web.get("/socket", self._socket)])
        runner = web.AppRunner(application, access_log=None)
        await runner.setup()
        await web.TCPSite(runner, address, port).start()
        return int(runner.addresses[0][1])

    async def _socket(self, request: web.Request) -> web.WebSocketResponse:
        socket = web.WebSocketResponse(
            compress=False, max_msg_size=MAX_MESSAGE_BYTES, timeout=CLOSE_SECONDS
        )
        await socket.prepare(request)
        try:
            first = await asyncio.wait_for(socket.receive(), TOKEN_SECONDS)
        except asyncio.TimeoutError:
            return socket
        if first.type is not WSMsgType.TEXT or not self._gate.admits(first.data):
            await socket.close(code=BAD_TOKEN)
        elif self._robot.viewers >= MAX_VIEWERS:
            await socket.close(code=FULL)
        else:
            self._robot.viewers += 1
            try:
                await Viewer(socket, self._robot).serve()
            finally:
                self._robot.viewers -= 1
        return socket


async def _file(request: web.Request) -> web.Response:
    name, kind = FILES[request.path]
    text = Path(__file__).with_name(name).read_text(encoding="utf-8")
    return web.Response(text=text, content_type=kind, headers=HEADERS)
