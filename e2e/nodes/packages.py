"""The .deb of this checkout, and that of the release from which upgrades are tested."""

import os
import shutil
import tempfile
from pathlib import Path

from .rig import ROOT, execute

RELEASE = "988199e"


def pack(checkout: Path, folder: Path) -> Path:
    execute("cpack", "--config", "build/CPackConfig.cmake", "-B", folder, folder=checkout).output()
    (package,) = folder.glob("berth_*.deb")
    return package


def current_package(folder: Path) -> Path:
    """The file that BERTH_PACKAGE names, or else one that is made in that folder from what is built."""
    if given := os.environ.get("BERTH_PACKAGE"):
        return Path(given).resolve(strict=True)
    return pack(ROOT, folder)


def release_package() -> Path | None:
    """It is built once and then cached. There is none if the history lacks the release."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "berth/releases"
    package = cache / f"{RELEASE}.deb"
    if package.exists():
        return package
    if execute("git", "cat-file", "-e", f"{RELEASE}^{{commit}}", folder=ROOT).code != 0:
        return None
    cache.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache) as name:
        checkout = Path(name)
        execute("git", "archive", "--output", checkout / "source.tar", RELEASE, folder=ROOT).output()
        shutil.unpack_archive(checkout / "source.tar", checkout)
        execute("cmake", "--preset", "default", "-DBERTH_BUILD_TESTS=OFF", folder=checkout).output()
        execute("cmake", "--build", "build", "--parallel", str(os.cpu_count()),
                "--target", "berth-hub", "berth-agent", "berthctl", folder=checkout).output()
        pack(checkout, checkout / "packages").rename(package)
    return package


def version_of(package: Path) -> str:
    return execute("dpkg-deb", "--field", package, "Version").output().strip()
