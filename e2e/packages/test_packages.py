"""Each way of installing, in a folder far from the checkout."""

from __future__ import annotations

import os
import re
import subprocess
import tempfile
from pathlib import Path

import pytest

from rig.commands import WITH_IMAGE
from rig.paths import CHARTS, ROOT

PROGRAMS = ("berth-hub", "berth-agent", "berthctl")
VERSION = re.findall(r"project\(berth VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[0]


def output(*command: str | Path, folder: Path = Path("/")) -> str:
    done = subprocess.run(command, cwd=folder, env={"PATH": os.environ["PATH"]}, capture_output=True, text=True,
                          timeout=600)
    assert done.returncode == 0, f"{command}: {done.stdout}{done.stderr}"
    return done.stdout


@pytest.fixture(scope="module")
def made():
    with tempfile.TemporaryDirectory(prefix="berth-") as name:
        output(ROOT / ".ci/package", name)
        yield Path(name)


@pytest.fixture
def folder():
    with tempfile.TemporaryDirectory(prefix="berth a b-") as name:
        yield Path(name)


def package(made: Path, pattern: str) -> Path:
    (path,) = made.glob(pattern)
    return path


def assert_works(folder: Path, prefix: Path) -> None:
    for program in PROGRAMS:
        assert output(prefix / "bin" / program, "--version") == f"{program} {VERSION}\n"
        assert str(ROOT) not in output("readelf", "--dynamic", prefix / "bin" / program)
    for path in prefix.rglob("*"):
        assert path.exists() and path.resolve().is_relative_to(prefix.resolve()), path
    assert VERSION in output(prefix / "bin/kubectl-berth", "--version")
    output("helm", "lint", WITH_IMAGE, "berth-hub", "berth-agent", folder=prefix / "share/berth/charts")
    # Through a link, as when the program has been put on PATH that way.
    (folder / "berthctl").symlink_to(prefix / "bin/berthctl")
    story = output(folder / "berthctl", "demo")
    assert f"Applying {prefix.resolve()}/share/berth/examples/manager.yaml" in story
    assert "All 12 jobs completed exactly once" in story


def test_the_deb(folder, made):
    deb = package(made, f"berth_{VERSION}_*.deb")
    for library in ("libssl", "libsqlite3", "libmimalloc", "libsimdjson", "liblz4", "libpq5", "ca-certificates",
                    "libcjose", "libmd0"):
        assert library in output("dpkg-deb", "--field", deb, "Depends")
    output("dpkg-deb", "--extract", deb, folder)
    assert_works(folder, folder / "usr")


def test_the_tarball(folder, made):
    output("tar", "-xf", package(made, f"berth-{VERSION}-linux-*.tar.gz"), folder=folder)
    (prefix,) = folder.iterdir()
    for library in ("libsimdjson", "libcjose", "libjansson"):
        assert re.search(rf"{library}\S+ => .*/lib/berth/", output("ldd", prefix / "bin/berth-hub"))
    assert_works(folder, prefix)


def test_cmake_install(folder):
    output("cmake", "--install", ROOT / "build", "--prefix", folder / "prefix")
    assert_works(folder, folder / "prefix")


def test_the_charts_give_what_their_sources_do(made):
    for name in ("berth-hub", "berth-agent"):
        packaged = output("helm", "template", WITH_IMAGE, name, package(made, f"{name}-{VERSION}.tgz"))
        assert packaged == output("helm", "template", WITH_IMAGE, name, CHARTS / name)
        assert f"berth:{VERSION}" in packaged


def test_the_checksums(made):
    assert output("sha256sum", "--check", "SHA256SUMS", folder=made).count(": OK") == 4
