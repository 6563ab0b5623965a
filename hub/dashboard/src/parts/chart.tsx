import { useLayoutEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import { useCell } from "../cell";
import { theme } from "../theme";

export interface Line {
  label: string;
  /** A CSS variable's name. */
  colour: string;
  values: (number | null)[];
}

interface ChartProps {
  title: string;
  /** In seconds. */
  times: number[];
  lines: Line[];
  format: (value: number) => string;
  /** The axis reaches at least this far, and is marked in one of these steps. */
  least: number;
  steps: number[];
}

const height = 170;

function options(box: HTMLElement, { lines, format, least, steps }: ChartProps): uPlot.Options {
  const style = getComputedStyle(box);
  const colour = (name: string) => style.getPropertyValue(`--${name}`).trim();
  const axis = { stroke: colour("quiet"), font: `11px ${style.fontFamily}`, ticks: { show: false } };
  const clock = (time: number, step: number) => new Date(time * 1000).toLocaleString("en-GB",
    step >= 86_400 ? { day: "numeric", month: "short" }
    : step > 21_600 ? { weekday: "short", hour: "2-digit", minute: "2-digit" }
    : { timeStyle: step < 60 ? "medium" : "short" });
  return {
    width: box.clientWidth,
    height,
    padding: [8, 12, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false, y: false } },
    scales: {
      x: { range: (_, first, last) => [Math.min(first, last - 60), last] },
      y: { range: (_, __, most) => [0, Math.max(least, most * 1.05)] },
    },
    axes: [
      {
        ...axis,
        size: 26,
        space: 80,
        grid: { show: false },
        values: (_, marks, __, ___, step) => marks.map((time) => clock(time, step)),
      },
      {
        ...axis,
        size: 54,
        space: 24,
        incrs: steps,
        grid: { stroke: colour("line"), width: 1 },
        values: (_, marks) => marks.map(format),
      },
    ],
    series: [
      {},
      ...lines.map((line, index) => ({
        stroke: colour(line.colour),
        fill: index === 0 ? `${colour(line.colour)}1c` : undefined,
        width: 2,
        spanGaps: true,
        // A lone value would draw no line.
        points: { show: (plot: uPlot, i: number) => Array.from(plot.data[i] ?? []).filter(isKnown).length === 1 },
      })),
    ],
  };
}

const isKnown = (value: number | null | undefined): value is number => typeof value === "number";

/** Its legend gives the values under the pointer, or else the latest. */
export function Chart(props: ChartProps) {
  const { title, times, lines, format } = props;
  const box = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>();
  const [pointed, setPointed] = useState<number>();
  const latest = useRef(props);
  latest.current = props;
  const look = [useCell(theme), ...lines.map((line) => line.label)].join();

  useLayoutEffect(() => {
    const element = box.current;
    if (!element) return undefined;
    const hooks = { setCursor: [({ cursor }: uPlot) => setPointed(cursor.idx ?? undefined)] };
    const made = (plot.current = new uPlot({ ...options(element, latest.current), hooks }, [], element));
    const observer = new ResizeObserver(() => made.setSize({ width: element.clientWidth, height }));
    observer.observe(element);
    return () => {
      observer.disconnect();
      made.destroy();
    };
  }, [look]);
  useLayoutEffect(() => plot.current?.setData([times, ...lines.map((line) => line.values)]), [times, lines, look]);

  return (
    <figure class="card chart" aria-label={title}>
      <figcaption>
        <h3>{title}</h3>
        <div class="legend">
          {lines.map(({ label, colour, values }) => {
            const value = pointed === undefined ? values.findLast(isKnown) : values[pointed];
            return (
              <span key={label}>
                <i style={{ background: `var(--${colour})` }} />{label} <b>{isKnown(value) ? format(value) : "–"}</b>
              </span>
            );
          })}
        </div>
      </figcaption>
      <div class="plot" ref={box} />
    </figure>
  );
}
