#!/usr/bin/env python3
"""Writes the figures that benchmarks have printed into the tables of docs/performance.md.

A table stands under a line such as `<!-- figures: rate -->`, which names its scenario. The table of a scenario that was
not measured stays as it is.
"""

from __future__ import annotations

import argparse
import json
import re
from pathlib import Path
from typing import Any

PAGE = Path(__file__).resolve().parents[2] / "docs/performance.md"
TABLE = re.compile(r"^(<!-- figures: ([\w-]+) -->\n)(?:\|.*\n)*", re.MULTILINE)


def rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def table_of(figures: list[dict[str, Any]]) -> str:
    if "kueue" in figures[0]:
        head = ["figure", "Berth", f"Kueue, in {'the same' if figures[0]['isKueueInThisRun'] else 'another'} run"]
        rows = [[figure["name"], rounded(figure["value"]), rounded(figure["kueue"])] for figure in figures]
    else:
        head = ["figure", "measured"]
        rows = [[figure["name"], f"{rounded(figure['value'])} {figure['unit']}".strip()] for figure in figures]
    return "".join(f"| {' | '.join(row)} |\n" for row in (head, ["---"] * len(head), *rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("outputs", nargs="+", type=Path, metavar="FILE", help="a benchmark's standard output")
    parser.add_argument("--page", type=Path, default=PAGE)
    options = parser.parse_args()
    figures = [figure for path in options.outputs for figure in json.loads(path.read_text())["figures"]]

    def renewed(table: re.Match[str]) -> str:
        own = [figure for figure in figures if figure["scenario"] == table[2]]
        return table[1] + table_of(own) if own else table[0]

    options.page.write_text(TABLE.sub(renewed, options.page.read_text()))


if __name__ == "__main__":
    main()
