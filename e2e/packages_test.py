"""Each way of installing, in a folder far from the checkout. `./dev test packages` runs this."""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

from local_fleet import ROOT

PROGRAMS = ("berth-hub", "berth-agent", "berthctl")
VERSION = re.findall(r"project\(berth VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[0]


def output(*command: str | Path, folder: Path = Path("/")) -> str:
    done = subprocess.run(command, cwd=folder, env={"PATH": os.environ["PATH"]}, capture_output=True, text=True,
                          timeout=600)
    assert done.returncode == 0, f"{command}: {done.stdout}{done.stderr}"
    return done.stdout


class Packages(unittest.TestCase):
    made: Path

    @classmethod
    def setUpClass(cls) -> None:
        cls.made = Path(cls.enterClassContext(tempfile.TemporaryDirectory(prefix="berth-")))
        output(ROOT / ".ci/package", cls.made)

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="berth a b-")))

    def package(self, pattern: str) -> Path:
        (path,) = self.made.glob(pattern)
        return path

    def assert_works(self, prefix: Path) -> None:
        for program in PROGRAMS:
            self.assertEqual(output(prefix / "bin" / program, "--version"), f"{program} {VERSION}\n")
            self.assertNotIn(str(ROOT), output("readelf", "--dynamic", prefix / "bin" / program))
        for path in prefix.rglob("*"):
            self.assertTrue(path.exists() and path.resolve().is_relative_to(prefix.resolve()), path)
        self.assertIn(VERSION, output(prefix / "bin/kubectl-berth", "--version"))
        output("helm", "lint", prefix / "share/berth/charts/berth-hub", prefix / "share/berth/charts/berth-agent")
        # Through a link, as when the program has been put on PATH that way.
        (self.folder / "berthctl").symlink_to(prefix / "bin/berthctl")
        story = output(self.folder / "berthctl", "demo")
        self.assertIn(f"Applying {prefix.resolve()}/share/berth/examples/manager.yaml", story)
        self.assertIn("All 12 jobs completed exactly once", story)

    def test_the_deb(self) -> None:
        deb = self.package(f"berth_{VERSION}_*.deb")
        for library in ("libssl", "libsqlite3", "libmimalloc", "libsimdjson", "liblz4", "libpq5", "ca-certificates"):
            self.assertIn(library, output("dpkg-deb", "--field", deb, "Depends"))
        output("dpkg-deb", "--extract", deb, self.folder)
        self.assert_works(self.folder / "usr")

    def test_the_tarball(self) -> None:
        output("tar", "-xf", self.package(f"berth-{VERSION}-linux-*.tar.gz"), folder=self.folder)
        (prefix,) = self.folder.iterdir()
        self.assertRegex(output("ldd", prefix / "bin/berth-hub"), r"libsimdjson\S+ => .*/lib/berth/")
        self.assert_works(prefix)

    def test_cmake_install(self) -> None:
        output("cmake", "--install", ROOT / "build", "--prefix", self.folder / "prefix")
        self.assert_works(self.folder / "prefix")

    def test_the_charts_give_what_their_sources_do(self) -> None:
        for name in ("berth-hub", "berth-agent"):
            packaged = output("helm", "template", name, self.package(f"{name}-{VERSION}.tgz"))
            self.assertEqual(packaged, output("helm", "template", name, ROOT / "charts" / name))
            self.assertIn(f"berth:{VERSION}", packaged)

    def test_the_checksums(self) -> None:
        self.assertEqual(output("sha256sum", "--check", "SHA256SUMS", folder=self.made).count(": OK"), 4)


if __name__ == "__main__":
    unittest.main()
