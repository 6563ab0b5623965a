#!/usr/bin/env python3
"""Holds the C++ files to the layout in docs/architecture.md.

- A folder includes only the folders above it in that page's table, and hub/ and worker-agent/ never each other.
- No header and source form a cycle with others.
- A folder that the table marks as free of I/O includes only such folders, and uses no clock, file, thread or socket.
- No folder has more than MOST_FILES sources and headers.
"""

from __future__ import annotations

import graphlib
import re
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

MOST_FILES = 40
PROGRAMS = {"hub", "worker-agent"}
# It runs the hub and its agents in one process.
MAY_INCLUDE_BOTH = "hub/simulate"
# A broken invariant is printed on the spot, as the program then aborts.
MAY_PRINT = "common/base/error.cpp"
ROW = re.compile(r"^\| `([\w/-]+)/` \|.*\| (none|yes) \|$", re.MULTILINE)
INCLUDE = re.compile(r'^#include "(.+)"', re.MULTILINE)
COMMENT_OR_TEXT = re.compile(r'//.*|"(?:\\.|[^"\\\n])*"')
IO = re.compile(
    r"#include <(?:cstdio|ctime|filesystem|fstream|future|iostream|random|thread|unistd\.h)>"
    r"|#include <(?:sys|boost/asio|openssl)/.*>"
    r"|\w+_clock::now\b|\b(?:clock_gettime|getenv|fmt::print|std::j?thread|std::async)\b"
)


@dataclass(frozen=True)
class Layer:
    rank: int
    does_io: bool


def unit_of(name: str) -> str:
    return name.rsplit(".", 1)[0]


def folder_of(name: str) -> str:
    return str(PurePosixPath(name).parent)


def is_test(name: str) -> bool:
    return name.endswith(("_test.cpp", "/testing.h"))


def faults_of_file(name: str, text: str, layers: dict[str, Layer]) -> Iterator[str]:
    own = layers.get(folder_of(name))
    if own is None:
        yield f"{name}: its folder is not in the table of docs/architecture.md"
        return
    if is_test(name):
        return
    for included in INCLUDE.findall(text):
        other = layers.get(folder_of(included))
        if other is None or other.rank > own.rank:
            yield f"{name}: includes {included}, whose folder is not above its own in the table"
        elif {name.split("/")[0], included.split("/")[0]} == PROGRAMS and folder_of(name) != MAY_INCLUDE_BOTH:
            yield f"{name}: includes {included}, which belongs to the other program"
        elif other.does_io and not own.does_io:
            yield f"{name}: includes {included}, whose folder does I/O"
    if not own.does_io and name != MAY_PRINT:
        for use in IO.findall(COMMENT_OR_TEXT.sub("", text)):
            yield f"{name}: has {use}, though its folder does no I/O and reads no clock"


def cycles(sources: dict[str, str]) -> Iterator[str]:
    graph: dict[str, set[str]] = {}
    for name, text in sources.items():
        if not is_test(name):
            graph.setdefault(unit_of(name), set()).update(set(map(unit_of, INCLUDE.findall(text))) - {unit_of(name)})
    while True:
        try:
            graphlib.TopologicalSorter(graph).prepare()
            return
        except graphlib.CycleError as error:
            cycle = error.args[1][::-1]
            yield f"these include each other in a cycle: {' -> '.join(cycle)}"
            graph[cycle[0]].remove(cycle[1])


def faults(root: Path) -> Iterator[str]:
    rows = ROW.findall((root / "docs/architecture.md").read_text())
    layers = {folder: Layer(rank, io == "yes") for rank, (folder, io) in enumerate(rows)}
    sources = {
        path.relative_to(root).as_posix(): path.read_text()
        for top in ("common", "storage", *sorted(PROGRAMS))
        for path in sorted((root / top).rglob("*"))
        if path.suffix in (".h", ".cpp") and "node_modules" not in path.parts
    }
    for name, text in sources.items():
        yield from faults_of_file(name, text, layers)
    yield from cycles(sources)
    counts = Counter(map(folder_of, sources))
    for folder in layers.keys() - counts.keys():
        yield f"docs/architecture.md: {folder}/ has no C++ file"
    for folder, count in counts.items():
        if count > MOST_FILES:
            yield f"{folder}/: has {count} C++ files, which is more than {MOST_FILES}"


def main() -> int:
    found = list(faults(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parent.parent))
    print(*found or ["The includes follow the layers."], sep="\n")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
