"""Small line charts side by side, as SVG."""

from __future__ import annotations

import math
from dataclasses import dataclass
from html import escape

WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM = 330, 250, 50, 30, 50, 45
COLOURS = ("#1f6fb2", "#c8641e")


@dataclass(frozen=True)
class Chart:
    title: str
    axis: str
    # They are spaced evenly, whatever their values.
    positions: list[int]
    lines: dict[str, list[float]]


def text(x: float, y: float, words: str, anchor: str = "middle", more: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}"{more}>{escape(words)}</text>'


def draw(chart: Chart) -> list[str]:
    highest = max(max(values) for values in chart.lines.values()) or 1
    unit = 10 ** math.floor(math.log10(highest / 4))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor * 4 >= highest)

    def x_of(index: int) -> float:
        return LEFT + (WIDTH - LEFT - RIGHT) * index / max(1, len(chart.positions) - 1)

    def y_of(value: float) -> float:
        return float(HEIGHT - BOTTOM - (HEIGHT - BOTTOM - TOP) * value / (4 * step))

    parts = [text(LEFT, 18, chart.title, "start", ' font-weight="bold"'), text(WIDTH / 2, HEIGHT - 8, chart.axis)]
    for tick in (step * index for index in range(5)):
        parts += [f'<path d="M{LEFT} {y_of(tick):.0f}H{WIDTH - RIGHT}" stroke="#ddd"/>',
                  text(LEFT - 6, y_of(tick) + 4, f"{tick:,g}", "end")]
    parts += [text(x_of(index), HEIGHT - BOTTOM + 17, f"{value:,}") for index, value in enumerate(chart.positions)]
    for number, (name, values) in enumerate(chart.lines.items()):
        colour = COLOURS[number]
        points = [(f"{x_of(index):.1f}", f"{y_of(value):.1f}") for index, value in enumerate(values)]
        path = " ".join(f"{x},{y}" for x, y in points)
        parts += [f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="2"/>',
                  text(LEFT + 50 * number, 36, name, "start", f' fill="{colour}"')]
        parts += [f'<circle cx="{x}" cy="{y}" r="3" fill="{colour}"/>' for x, y in points]
    return parts


def svg_of(charts: list[Chart]) -> str:
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH * len(charts)} {HEIGHT}" '
             'font-family="sans-serif" font-size="12">', '<rect width="100%" height="100%" fill="#fff"/>']
    for index, chart in enumerate(charts):
        parts += [f'<g transform="translate({WIDTH * index})">', *draw(chart), "</g>"]
    return "\n".join([*parts, "</svg>", ""])
