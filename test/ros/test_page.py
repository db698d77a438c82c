"""The operator page in a real browser, with the three real nodes behind it."""

import asyncio
import re
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

pytest.importorskip("rclpy")
aiohttp = pytest.importorskip("aiohttp")

from geometry_msgs.msg import Twist  # noqa: E402
from std_msgs.msg import String  # noqa: E402
from web.page_driver import (  # noqa: E402
    TIMEOUT_SECONDS,
    Touchscreen,
    create_page_opener,
    drag_with_mouse,
    get_screen_points,
    wait_for_text,
    wait_for_video,
)

from stct_ros.media.frames import nanoseconds  # noqa: E402
from stct_ros.msg import FollowerStatus  # noqa: E402
from stct_ros.srv import SetTarget  # noqa: E402
from stct_ros.trackers import Box  # noqa: E402
from support import overlap  # noqa: E402

TOKEN = "0123456789abcdef"


class Studio:
    """A robot whose camera runs on a thread, since the browser's calls block."""

    def __init__(self, robot, **page):
        self.robot, self.filming, self.ended = robot, True, False
        self.where, self.boxes = lambda step: robot.scene.box(0), {}
        self.server = robot.start_node("operator_node", port=0, **page)
        self.commands = robot.record(Twist, "cmd_vel")
        self.follower = robot.record(FollowerStatus, "follower/status")
        robot.start_camera()
        robot.wait(lambda: "the page is at" in robot.log.read_text())
        self.url = re.search(r"the page is at (\S+)", robot.log.read_text())[1]
        self.thread = threading.Thread(target=robot.film, args=(self.is_over, self.picture))
        self.thread.start()

    def is_over(self):
        return self.ended

    def picture(self, step):
        if self.filming:
            stamp, box = self.robot.node.get_clock().now().to_msg(), self.where(step)
            self.boxes[nanoseconds(stamp)] = box
            # The follower treats byte-identical frames as a frozen camera.
            image = self.robot.scene.draw(box)
            image += np.random.default_rng(step).integers(0, 3, image.shape, np.uint8)
            self.robot.stamp_of, self.image = lambda _: stamp, image
        return self.image

    def wait(self, page, done):
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not done():
            assert time.monotonic() < deadline, page.inner_text("body") + self.robot.log.read_text()
            page.wait_for_timeout(20)

    def insist(self, page, act, done):
        """The page refuses until the nodes have discovered each other."""
        act()
        self.wait(page, lambda: done() or (page.inner_text("#answer") and act()))


@pytest.fixture
def start_studio(start_robot):
    studios = []

    def start(*arguments, buffer_seconds=60, **page):
        rules = {"field_of_view": 90, "target_height": 1.2, "buffer_seconds": buffer_seconds}
        studios.append(Studio(start_robot(*arguments, tracker="csrt", **rules), **page))
        return studios[-1]

    yield start
    for studio in studios:
        studio.ended = True
        studio.thread.join()


@pytest.fixture
def open_page(browser):
    with create_page_opener(browser) as open_page:
        yield open_page


def drag_box(page, box):
    drag_with_mouse(page, *get_screen_points(page, box[:2], np.add(box[:2], box[2:])))


def is_driving(studio):
    return studio.commands and studio.commands[-1].linear.x > 0


def has_stopped(studio):
    return studio.commands[-1] == Twist() and not studio.follower[-1].enabled


def start_follower(studio):
    timeouts = {"input_timeout": 2.0, "heartbeat_timeout": 2.0, "target_timeout": 30}
    return studio.robot.start_node("follower_node", **timeouts)


def start_following(studio, page):
    robot = studio.robot
    previous_ids, box = ("", robot.status.target_id), robot.scene.box(0)
    wait_for_video(page)
    studio.insist(
        page, lambda: drag_box(page, box), lambda: robot.status.target_id not in previous_ids
    )
    wait_for_text(page, "range", " m")
    wait_for_text(page, "follower-state", "OFF")
    studio.commands.clear()
    studio.insist(page, lambda: page.click("#follow"), lambda: is_driving(studio))
    wait_for_text(page, "follower-state", "DRIVING")


def test_point_follow_stop_and_fall_silent(start_studio, open_page):
    studio = start_studio()
    robot = studio.robot
    start_follower(studio)
    page, onlooker = open_page(studio.url), open_page(studio.url)

    start_following(studio, page)
    assert 3.5 < float(page.inner_text("#range").split()[0]) < 5
    status = robot.status
    assert overlap((status.x, status.y, status.width, status.height), robot.scene.box(0)) > 0.8
    wait_for_text(page, "confidence", "%")
    green = """() => video.getContext("2d").getImageData(0, 0, 320, 240).data
        .filter((it, at, all) => at % 4 == 0 && it == 0x3c && all[at + 1] == 0xdc).length"""
    studio.wait(page, lambda: page.evaluate(green) > 0 or page.set_viewport_size(SMALL))
    onlooker.click("#stop")
    studio.wait(page, lambda: has_stopped(studio) and robot.status.state == "IDLE")

    start_following(studio, page)
    page.click("#clear")
    studio.wait(page, lambda: has_stopped(studio))

    start_following(studio, page)
    page.close()  # the other page's heartbeats do not count
    studio.wait(onlooker, lambda: has_stopped(studio))
    wait_for_text(onlooker, "follower-state", "OFF")
    assert onlooker.inner_text("#follower-reason") == studio.follower[-1].reason


def test_stopped_camera_is_named_and_disables_the_follower(start_studio, open_page):
    studio = start_studio()
    start_follower(studio)
    page = open_page(studio.url)
    start_following(studio, page)

    studio.filming = False  # the camera repeats its last message
    studio.wait(page, lambda: has_stopped(studio))
    wait_for_text(page, "cover", "Check the camera")
    assert "grayscale" in page.evaluate("getComputedStyle(video).filter")
    assert page.is_disabled("#follow")


def test_stop_is_reported_as_failed_while_the_follower_hangs_or_is_dead(start_studio, open_page):
    studio = start_studio()
    follower = start_follower(studio)
    page = open_page(studio.url)
    start_following(studio, page)

    for signal_number in (signal.SIGSTOP, signal.SIGKILL):
        follower.send_signal(signal_number)
        wait_for_text(page, "follower-state", "UNKNOWN")
        page.click("#stop")
        wait_for_text(page, "stop-failure", "The robot was NOT stopped")
        page.click("#dismiss")


def test_drag_longer_than_the_tracker_buffer_sets_the_target(start_studio, open_page):
    studio = start_studio(buffer_seconds=2.0)
    page, box = open_page(studio.url), studio.robot.scene.box(0)
    wait_for_video(page)
    start, end = get_screen_points(page, box[:2], np.add(box[:2], box[2:]))
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end)
    page.wait_for_timeout(6000)
    page.mouse.up()
    wait_for_text(page, "state", "TRACKING")


SMALL = {"width": 360, "height": 640}


def test_a_finger_on_a_phone_chooses_on_the_frame_that_it_touched(start_studio, open_page):
    # The test stands in for the tracker's service, to see the very request.
    studio = start_studio("-r", "~/set_target:=unused", hold_seconds=60, video_side=160)
    requests = []

    def refuse(request, response):
        requests.append(request)
        response.message = "<b>no</b>"
        return response

    studio.robot.node.create_service(SetTarget, "tracker/set_target", refuse)
    studio.where = lambda step: Box(20 + 10 * (step % 23), 30 + 20 * (step % 7), 48, 48)
    page = open_page(studio.url, viewport=SMALL, has_touch=True, is_mobile=True)
    wait_for_video(page)
    assert page.evaluate("document.documentElement.scrollWidth") == SMALL["width"]
    stop = page.locator("#stop").bounding_box()
    assert (stop["height"] >= 44, stop["y"] + stop["height"] <= SMALL["height"]) == (True, True)

    touchscreen = Touchscreen(page)
    touchscreen.send_event("touchStart", *get_screen_points(page, (60, 230)))
    wait_for_text(page, "held", "Held")
    yellow = """() => { const all = video.getContext("2d").getImageData(0, 0, 160, 120).data;
        return [...Array(160 * 120).keys()].filter((at) =>
            all[4 * at] > 200 && all[4 * at + 1] > 200 && all[4 * at + 2] < 110) }"""
    rows, columns = np.divmod(page.evaluate(yellow), 160)
    seen = 2 * np.array([columns.mean(), rows.mean()]) + 1
    later = studio.robot.step + 10
    studio.wait(page, lambda: studio.robot.step > later)
    touchscreen.send_event("touchMove", *get_screen_points(page, (10, 200)))  # backwards
    touchscreen.send_event("touchEnd")
    wait_for_text(page, "answer", "<b>no</b>")
    (request,) = requests
    assert seen == pytest.approx(studio.boxes[nanoseconds(request.stamp)].centre, abs=3)
    box = request.x, request.y, request.width, request.height
    assert box == pytest.approx((10, 200, 50, 30), abs=1)


def test_other_sites_and_strangers_get_nothing(start_studio, open_page, monkeypatch):
    monkeypatch.setenv("STCT_OPERATOR_TOKEN", TOKEN)
    studio = start_studio()
    assert studio.url.startswith("http://127.0.0.1:")
    linked = open_page(f"{studio.url}#token={TOKEN}")
    wait_for_video(linked)
    assert TOKEN not in linked.url

    # The same server under another name is another site, and its 404 page has no policy.
    elsewhere = open_page(studio.url.replace("127.0.0.1", "localhost") + "missing")
    attempt = """(url) => new Promise((done) => {
        const socket = new WebSocket(url.replace("http", "ws") + "socket");
        socket.onopen = () => done("open");
        socket.onclose = () => done("closed") })"""
    assert elsewhere.evaluate(attempt, studio.url) == "closed"
    assert elsewhere.evaluate(attempt, studio.url.replace("127.0.0.1", "localhost")) == "open"
    framing = """(url) => new Promise((done) => document.body.append(
        Object.assign(document.createElement("iframe"), {src: url, onload: () => done()})))"""
    elsewhere.evaluate(framing, studio.url)
    assert elsewhere.frames[1].locator("#stop").count() == 0


def test_a_slow_or_careless_viewer_harms_nobody(start_studio):
    studio = start_studio()
    heartbeats = studio.robot.record(String, "follower/heartbeat")

    async def answer(socket, text):
        await socket.send_str(text)
        while "answer" not in (message := await socket.receive_json()):
            pass
        return message["answer"]

    async def visit(session):
        rebound = await session.get(studio.url, headers={"Host": "example.invalid"})
        assert rebound.status == 403
        stuck, brisk = [await session.ws_connect(studio.url + "socket") for _ in range(2)]
        for socket in (stuck, brisk):
            await socket.send_str("")
        pictures = 0
        while pictures < 20:
            if "picture" in await brisk.receive_json():
                pictures += len(await brisk.receive_bytes()) > 0
            await brisk.send_json({"do": "shown", "watching": False})
        if "picture" in await stuck.receive_json():
            await stuck.receive_bytes()
        await stuck.send_str('{"do": "follow", "target_id": "1"}')
        # Nothing was queued for it meanwhile, and it may not steer by what it has.
        assert "not live" in (await stuck.receive_json())["answer"]["message"]
        for text in ("{", "[]", '{"do": "fly"}', '{"do": "target", "box": [1], "stamp": 1}'):
            assert "not understood" in (await answer(stuck, text))["message"]
        blank = '{"do": "target", "box": [1, 1, NaN, 9], "stamp": "0"}'
        assert "not finite" in (await answer(stuck, blank))["message"]
        await stuck.send_str('{"do": "stop"}')
        answers = [(await stuck.receive_json())["answer"] for _ in range(2)]
        # The target is dropped, but there is no follower to confirm the stop.
        assert {answer["to"]: answer["success"] for answer in answers} == {
            "stop": False,
            "clear": True,
        }

    async def main():
        async with aiohttp.ClientSession() as session:
            await asyncio.wait_for(visit(session), TIMEOUT_SECONDS)

    # On its own thread, since the browser's driver may hold this one's event loop.
    with ThreadPoolExecutor(1) as pool:
        pool.submit(asyncio.run, main()).result()
    assert heartbeats == []  # a hidden page has none
