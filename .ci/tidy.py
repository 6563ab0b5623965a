#!/usr/bin/env python3
"""Runs clang-tidy on the project's C++ files, or on those given.

Nearly all of clang-tidy's time goes into library headers, so files are checked in batches that read those once.
A file is skipped if it has passed before with the same text, project headers, flags and checks.
"""

from __future__ import annotations

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TIDY = "clang-tidy-19"
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "berth" / "tidy"
LARGEST_BATCH = 24

INCLUDE = re.compile(r'^#include "(.+)"', re.MULTILINE)
NAMESPACE = re.compile(r"^namespace (berth\S*) \{$", re.MULTILINE)
FILE_SCOPE = re.compile(r"^namespace \{$.*?^\}  // namespace$", re.MULTILINE | re.DOTALL)
DECLARED = re.compile(
    r"^(?:(?:struct|class|enum class|namespace) (\w+)|(?!TEST)\w[^(={\n]*?\b(\w+)(?:\[\w*\])? ?[(={])", re.MULTILINE
)


@dataclass
class Batch:
    """Files whose private names do not clash, so that they can be one translation unit."""

    files: list[Path] = field(default_factory=list)
    names: set[tuple[str, str]] = field(default_factory=set)


@functools.cache
def text_of(path: Path) -> str:
    return path.read_text()


def with_project_headers(path: Path, found: set[Path]) -> set[Path]:
    if path not in found and path.is_file():
        found.add(path)
        for name in INCLUDE.findall(text_of(path)):
            with_project_headers(ROOT / name, found)
    return found


def private_names(path: Path) -> set[tuple[str, str]]:
    text = text_of(path)
    space = "".join(NAMESPACE.findall(text)[:1])
    names = {(space, "".join(name)) for block in FILE_SCOPE.findall(text) for name in DECLARED.findall(block)}
    return names | ({("", "main")} if "\nint main(" in text else set())


def flags_of(command: str) -> list[str]:
    """What decides how a file parses. The precompiled header is read as text, so nothing need be built first."""
    words = shlex.split(command)
    flags = [word for word in words if word.startswith(("-D", "-I", "-std="))]
    precompiled = "".join(text_of(Path(word).with_suffix("")) for word in words if word.endswith("cmake_pch.hxx.pch"))
    flags += [f"-include{name}" for name in re.findall(r"#include <(.+)>", precompiled) if not (ROOT / name).exists()]
    return flags + [f"-isystem{folder}" for word, folder in zip(words, words[1:]) if word == "-isystem"]


def make_batches(files: list[Path]) -> list[list[Path]]:
    batches: dict[tuple[bool, bool], list[Batch]] = {}
    for path in files:
        is_heavy = any("<boost/asio" in text_of(part) for part in with_project_headers(path, set()))
        similar = batches.setdefault((is_heavy, path.name.endswith("_test.cpp")), [])
        names = private_names(path)
        batch = next((b for b in similar if len(b.files) < LARGEST_BATCH and not b.names & names), None)
        if batch is None:
            similar.append(batch := Batch())
        batch.files.append(path)
        batch.names |= names
    return sorted((batch.files for similar in batches.values() for batch in similar), key=len, reverse=True)


class Linter:
    def __init__(self, build: Path) -> None:
        commands = json.loads((build / "compile_commands.json").read_text())
        sources = [entry for entry in commands if not Path(entry["file"]).is_relative_to(build)]
        self.flags = {Path(entry["file"]): flags_of(entry["command"]) for entry in sources}
        self.settings = subprocess.check_output([TIDY, "--version"], text=True) + text_of(ROOT / ".clang-tidy")

    def stamp(self, path: Path) -> Path:
        texts = [text_of(part) for part in sorted(with_project_headers(path, set()))]
        defines = [flag for flag in self.flags[path] if flag.startswith(("-D", "-std="))]
        return PASSED / hashlib.sha256("\0".join([self.settings, *defines, *texts]).encode()).hexdigest()

    def check(self, files: list[Path]) -> bool:
        """Prints the findings, and says whether there were none."""
        flags = list(dict.fromkeys(flag for path in files for flag in self.flags[path]))
        with tempfile.NamedTemporaryFile("w", suffix=".cpp") as unit:
            unit.writelines(f'#include "{path}"  // NOLINT(bugprone-suspicious-include)\n' for path in files)
            unit.flush()
            command = ["clang++-19", "-fsyntax-only", "-w", unit.name, *flags]
            syntax = subprocess.run(command, capture_output=True, text=True)
            if syntax.returncode != 0 and len(files) > 1:
                # Two files may clash in a way that was not foreseen.
                blamed = [path for path in files if f"{path}:" in "".join(re.findall(r".*: error: ", syntax.stderr))]
                apart = blamed if 0 < len(blamed) < len(files) else files[::2]
                return self.check(apart) & self.check([path for path in files if path not in apart])
            command = [TIDY, "--quiet", f"--config-file={ROOT / '.clang-tidy'}", unit.name, "--", *flags]
            run = subprocess.run(command, capture_output=True, text=True)
        suspects = []
        if run.returncode != 0:
            faulty = {Path(name) for name in re.findall(r"^(/.+?):\d+:\d+: error: ", run.stdout, re.MULTILINE)}
            is_explained = faulty and all(path.is_relative_to(ROOT) for path in faulty)
            suspects = [path for path in files if not is_explained or faulty & with_project_headers(path, set())]
        for path in set(files) - set(suspects):
            self.stamp(path).touch()
        if len(files) > 1:
            # A finding counts only if the file has it on its own, whatever it happened to be batched with.
            return all([self.check([path]) for path in suspects])
        if run.returncode != 0:
            print(run.stdout or run.stderr or f"{TIDY} ended with {run.returncode}", flush=True)
        return run.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="a configured build folder")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    args = parser.parse_args()
    PASSED.mkdir(parents=True, exist_ok=True)
    linter = Linter(args.build.resolve())
    files = [path.resolve() for path in args.files if path.suffix == ".cpp"] if args.files else list(linter.flags)
    if unknown := [str(path) for path in files if path not in linter.flags]:
        parser.error(f"not part of the build: {', '.join(unknown)}")
    due = [path for path in sorted(files) if not linter.stamp(path).exists()]
    with ThreadPoolExecutor(args.jobs) as pool:
        verdicts = list(pool.map(linter.check, make_batches(due)))
    print(f"clang-tidy: {len(due)} files checked, {len(files) - len(due)} unchanged since they passed")
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
