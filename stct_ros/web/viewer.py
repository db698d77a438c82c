"""One open page.

The server sends an update: JSON, and then a JPEG if it names a picture. It sends the next only
once the page has answered `shown`, so a slow link gets fewer pictures, and never a backlog.
"""

import asyncio
import json
import math
import secrets
import time
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from aiohttp import WSMsgType, web

from stct_ros.trackers import Box
from stct_ros.web.robot import Answer, Picture, Robot

LIVE_SECONDS = 1.0  # the oldest picture by which an operator may steer
ANSWER_SECONDS, GONE_SECONDS = 2.0, 20.0
NEWS_SECONDS, POLL_SECONDS = 0.2, 0.01
MAX_PENDING = 8  # commands; `stop` is never refused
MAX_REPORTS = 8 * MAX_PENDING  # pending answers; each press of Stop adds two


class Viewer:
    def __init__(self, socket: web.WebSocketResponse, robot: Robot) -> None:
        self._socket, self._robot = socket, robot
        self._name = secrets.token_hex(8)
        self._shown = asyncio.Event()
        self._picture_sent = self._picture_shown = -math.inf  # both are times of sending
        self._decode_error = ""  # of the last picture
        self._commands: set[asyncio.Task[None]] = set()

    async def serve(self) -> None:
        tasks = [asyncio.create_task(it) for it in (self._speak(), self._listen())]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            with suppress(ConnectionError, asyncio.TimeoutError):
                done.pop().result()
        finally:
            for task in tasks:
                task.cancel()

    async def _speak(self) -> None:
        robot, last, spoke = self._robot, None, -math.inf
        while True:
            picture, now = robot.picture, time.monotonic()
            picture = None if picture is last else picture
            if not picture and now - spoke < NEWS_SECONDS:
                await asyncio.sleep(POLL_SECONDS)
                continue
            last, spoke = picture or last, now
            await asyncio.wait_for(self._update(picture), GONE_SECONDS)
            await asyncio.sleep(spoke + 1 / robot.rules.video_rate - time.monotonic())

    async def _update(self, picture: Picture | None) -> None:
        update, jpeg = self._robot.news() | {"hold": self._robot.rules.hold_seconds}, b""
        if picture:
            try:
                jpeg, size = await asyncio.to_thread(lambda: picture.encoded)
            except ValueError as error:
                self._decode_error = f"an image cannot be read: {error}"
            else:
                self._decode_error = ""
                # As text, since JavaScript's numbers would round it.
                about = {"stamp": str(picture.stamp), "size": size}
                update["picture"] = about | {"state": picture.state, "box": picture.box}
                self._picture_sent = time.monotonic()
        update["camera"] = update["camera"] or self._decode_error
        self._shown.clear()
        await self._socket.send_json(update)
        if jpeg:
            await self._socket.send_bytes(jpeg)
        await self._shown.wait()

    async def _listen(self) -> None:
        async for message in self._socket:
            if message.type is not WSMsgType.TEXT:
                return
            try:
                self._obey(json.loads(message.data))
            except (ValueError, TypeError, KeyError, OverflowError, RecursionError) as error:
                await self._tell("", Answer(False, f"the command was not understood: {error}"))

    def _obey(self, command: dict[str, Any]) -> None:
        robot, name = self._robot, command["do"]
        if name == "shown":
            self._picture_shown = self._picture_sent
            self._shown.set()
            if command["watching"] is True and self._is_live():
                robot.heartbeat(self._name)
        elif name == "stop":
            # Separate answers, since only the follower's says whether the robot was stopped.
            self._await(name, robot.disable())
            self._await("clear", robot.clear_target())
        elif len(self._commands) >= MAX_PENDING:
            raise ValueError("too many are waiting")
        elif name == "clear":
            self._await(name, robot.clear_target())
        elif name == "target":
            box, stamp = Box(*map(float, command["box"])), int(command["stamp"])
            if not 0 <= stamp < 2**31 * 10**9:
                raise ValueError(f"{stamp} is not a stamp")
            self._await(name, robot.set_target(box, stamp))
        elif name == "follow" and self._is_live():
            target_id = str(command["target_id"]).encode().decode()  # refuses what DDS would
            self._await(name, robot.follow(self._name, target_id))
        elif name == "follow":  # it may have been stuck on the way
            late: Future[Answer] = Future()
            late.set_result(Answer(False, "cannot follow: the video is not live"))
            self._await(name, late)
        else:
            raise KeyError(name)

    def _is_live(self) -> bool:
        return time.monotonic() - self._picture_shown < LIVE_SECONDS

    def _await(self, name: str, call: Future[Answer]) -> None:
        """In a task, so that a slow answer delays neither `stop` nor the heartbeat."""

        async def report() -> None:
            answer = await _answer(call)
            with suppress(ConnectionError):
                await self._tell(name, Answer(True, "") if answer.success else answer)

        if len(self._commands) < MAX_REPORTS:
            self._commands.add(task := asyncio.create_task(report()))
            task.add_done_callback(self._commands.discard)

    async def _tell(self, name: str, answer: Answer) -> None:
        await self._socket.send_json({"answer": {"to": name, **answer._asdict()}})


async def _answer(call: Future[Answer]) -> Answer:
    try:
        return await asyncio.wait_for(asyncio.shield(asyncio.wrap_future(call)), ANSWER_SECONDS)
    except asyncio.TimeoutError:
        return Answer(False, f"there was no answer in {ANSWER_SECONDS:g} s")
