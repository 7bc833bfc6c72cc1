"""Checks that the GPU packages are installed in compatible versions, from metadata alone."""

import importlib.metadata
import re
from collections.abc import Iterator

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from sync_widgets.cli.doctor.check import Check, pip_command
from sync_widgets.common.errors import UnavailableError
from sync_widgets.libraries.numba.numpy_version import require_numpy_that_compiles

NUMPY, CUPY = "numpy<2.5", "cupy-cuda13x>=14.2,<15"
TRACING = ("cupti-python==13.4.*", "nvidia-cuda-cupti==13.4.*")
NUMBA = "numba-cuda[cu13]>=0.30.4,<0.31"
_CUPY_BUILD = re.compile(r"(amd-)?cupy(-cuda\d+x?|-rocm[-\d]*)?")


def installed_versions() -> dict[str, str]:
    found = [one for one in importlib.metadata.distributions() if "Name" in one.metadata]
    # Python imports the first on its path.
    return {canonicalize_name(one.name): one.version for one in reversed(found)}


def check_packages() -> Iterator[Check]:
    versions = installed_versions()
    yield _check_requirements("numba-cuda", versions, NUMBA)
    yield _numpy(versions)
    yield _cupy(versions)
    yield _check_requirements("cupti", versions, *TRACING)


def _check_requirements(name: str, versions: dict[str, str], *wanted: str) -> Check:
    requirements = list(map(Requirement, wanted))
    remedy = f"Run: {pip_command('install', *wanted, NUMPY)}"
    for requirement in requirements:
        version = versions.get(requirement.name)
        if version is None:
            return Check(name, "failed", f"{requirement.name} is not installed", remedy)
        if not requirement.specifier.contains(version, prereleases=True):
            detail = f"{requirement.name} is {version}, and must be {requirement.specifier}"
            return Check(name, "failed", detail, remedy)
    return Check(name, "ok", ", ".join(f"{one.name} {versions[one.name]}" for one in requirements))


def _numpy(versions: dict[str, str]) -> Check:
    try:
        require_numpy_that_compiles()
    except UnavailableError as error:
        return Check("numpy", "failed", error.cause, f"Run: {pip_command('install', NUMPY)}")
    return Check("numpy", "ok", f"numpy {versions.get('numpy')}")


def _cupy(versions: dict[str, str]) -> Check:
    builds = sorted(filter(_CUPY_BUILD.fullmatch, versions))
    if builds in ([], [Requirement(CUPY).name]):
        return _check_requirements("cupy", versions, CUPY)
    if builds == ["cupy"]:  # conda's, or one built from source: only a kernel can tell if it fits
        return Check("cupy", "ok", f"cupy {versions['cupy']}")
    if len(builds) > 1:
        detail = f"{' and '.join(builds)} are installed, and overwrite each other's files"
    else:
        detail = f"{builds[0]} is not built for CUDA 13"
    # Removing only the wrong build would take the right one's files with it.
    remove, install = pip_command("uninstall", "-y", *builds), pip_command("install", CUPY, NUMPY)
    return Check("cupy", "failed", detail, f"Run: {remove} && {install}")
