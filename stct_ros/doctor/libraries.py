"""Which Python packages are missing or broken, and the pip command that mends no more than that."""

import importlib
import importlib.util
import sys
from importlib.metadata import distributions
from importlib.metadata import version as metadata_version
from pathlib import Path

from stct_ros.doctor.findings import OK, PROBLEM, Finding, apart
from stct_ros.packages import NUMPY, PACKAGES, TORCH, Package, forbid_telemetry, release

JETSON_MARK = Path("/etc/nv_tegra_release")
INSTALL = "Run `stct doctor --install`."
JETSON_TORCH = "Install NVIDIA's torch for your JetPack; PyPI's may not use a Jetson's GPU."
MIN_TORCH_SETUPTOOLS = 77
COLCON_SETUPTOOLS_LIMIT = 80  # exclusive


def check_libraries() -> tuple[list[Finding], list[str]]:
    """A finding for each package, and pip's command for those that it may install, if any."""
    findings = {it: _check(it) for it in PACKAGES}
    wanted = [it.requirement for it, found in findings.items() if found.remedy == INSTALL]
    if wanted and findings[NUMPY].level == OK:
        # ROS and the system's OpenCV were built against this NumPy, and break under the next.
        major = release(findings[NUMPY].text)[0]
        wanted.append(f"numpy>={major},<{major + 1}")
    old_pytest = any(release(it.version) < (7,) for it in distributions(name="pytest"))
    if old_pytest and any(it.startswith("huggingface-hub") for it in wanted):
        # Later ones bring anyio, whose plug-in would break every package's tests on Ubuntu 22.04.
        wanted.append("huggingface-hub<1")
    if wanted:
        wanted += _constrain_setuptools(installs_torch=TORCH.requirement in wanted)
    return list(findings.values()), [sys.executable, "-m", "pip", "install", *wanted] * bool(wanted)


def _constrain_setuptools(*, installs_torch: bool) -> list[str]:
    """Keep pip from installing a setuptools with which colcon cannot build.

    Without torch to install, the upper bound alone leaves an older system setuptools in place.
    """
    lower_bound = f">={MIN_TORCH_SETUPTOOLS}," if installs_torch else ""
    return [f"setuptools{lower_bound}<{COLCON_SETUPTOOLS_LIMIT}"]


def _check(package: Package) -> Finding:
    def problem(text: str, remedy: str) -> Finding:
        return Finding(PROBLEM, package.module, text, remedy)

    if importlib.util.find_spec(package.module) is None:
        on_jetson = package is TORCH and JETSON_MARK.exists()
        return problem("is not installed", JETSON_TORCH if on_jetson else INSTALL)
    try:
        version, folder = apart(_import, package)
    except Exception as error:  # a broken build fails in any way
        return problem(
            f"cannot be imported: {type(error).__name__}: {error}",
            "If it is the system's and NumPy is pip's 2.x, run `pip install 'numpy<2'`. "
            "Otherwise install it again.",
        )
    if package.accepts(version):
        return Finding(OK, package.module, f"{version} in {folder}")
    by_hand = "Replace it with a build that suits this machine; `--install` leaves it alone."
    return problem(
        f"{version} in {folder} is not {package.requirement}",
        by_hand if package.built_for_robot else INSTALL,
    )


def _import(package: Package) -> tuple[str, str]:
    forbid_telemetry()
    module = importlib.import_module(package.module)
    # A system's build may have no metadata, or have it under another name.
    version = getattr(module, "__version__", None) or metadata_version(package.name)
    return str(version), str(Path(module.__file__ or next(iter(module.__path__))).parent)
