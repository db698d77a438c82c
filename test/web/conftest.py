from contextlib import closing, contextmanager

import pytest
from web.page_driver import create_page_opener


@contextmanager
def run_stub_robot(log_path):
    pytest.importorskip("rclpy")
    pytest.importorskip("aiohttp")
    from web.stub_robot import StubRobot  # noqa: PLC0415 - the other tests here need no ROS

    with closing(StubRobot(log_path)) as robot:
        yield robot


@pytest.fixture(scope="module")
def shared_robot(tmp_path_factory):
    with run_stub_robot(tmp_path_factory.mktemp("operator") / "operator.log") as robot:
        robot.start_operator()
        yield robot


@pytest.fixture
def robot(shared_robot):
    """A StubRobot whose operator node serves every test of the module."""
    shared_robot.reset()
    return shared_robot


@pytest.fixture
def unstarted_robot(tmp_path):
    """A StubRobot for one test, which calls `start_operator` itself."""
    with run_stub_robot(tmp_path / "operator.log") as robot:
        yield robot


@pytest.fixture
def open_page(browser):
    with create_page_opener(browser) as open_page:
        yield open_page
