import fcntl
import os
import shutil
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# DDS stays on this machine, and apart from other test runs.
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["ROS_DOMAIN_ID"] = str(10 + os.getpid() % 60)
if os.environ.get("ROS_DISTRO") == "humble":
    os.environ["ROS_LOCALHOST_ONLY"] = "1"

signal.signal(signal.SIGHUP, signal.SIG_DFL)  # under nohup, the nodes would ignore it

settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")

SHARED = Path(__file__).resolve().parents[2] / "shared"


def shared_folder(name):
    if not (SHARED / name).is_dir():
        pytest.skip(f"needs ../shared/{name}")
    return SHARED / name


@pytest.fixture(autouse=True)
def processors(request, tmp_path_factory):
    """While a test that is marked `alone` runs, the other workers wait."""
    alone = request.node.get_closest_marker("alone")
    with (tmp_path_factory.getbasetemp().parent / "processors.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX if alone else fcntl.LOCK_SH)
        yield
        fcntl.flock(lock, fcntl.LOCK_UN)


@pytest.fixture
def sequences():
    return shared_folder("sequences")


@pytest.fixture
def peer_models():
    return shared_folder("peer_models")


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    found = [
        it for it in map(shutil.which, ("chromium", "chromium-browser", "google-chrome")) if it
    ]
    if not found:
        pytest.skip("needs Chromium")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=found[0])
