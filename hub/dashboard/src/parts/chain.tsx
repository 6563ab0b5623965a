// The jobs near one job in its chain: parents to the left, children to the right.
import { count } from "../format";
import { jobLink } from "../route";
import type { Chain, ChainBox, Need } from "../types";
import { phaseTones } from "./widgets";

const width = 176;
const height = 52;
const columnGap = 84;
const rowGap = 28;
const margin = 20;

const needs: Record<Need, { label: string; verb: string }> = {
  succeeded: { label: "succeeded", verb: "after the success of" },
  failed: { label: "failed", verb: "after the failure of" },
  ended: { label: "ended", verb: "after the end of" },
  started: { label: "same cluster", verb: "on the cluster of" },
};

const toneOf = ({ state }: ChainBox) => state === "Absent" ? "idle" : state === "Deleted" ? "bad" : phaseTones[state];
const shortened = (text: string, length: number) => text.length > length ? `${text.slice(0, length - 1)}…` : text;

interface Placed extends ChainBox {
  x: number;
  y: number;
}

function layOut(boxes: ChainBox[]): Placed[] {
  const filled: number[] = [];
  return boxes.map((box) => {
    const row = filled[box.column] ?? 0;
    filled[box.column] = row + 1;
    return { ...box, x: 2 + box.column * (width + columnGap), y: margin + row * (height + rowGap) };
  });
}

function Link({ from, to, need }: { from: Placed; to: Placed; need: Need }) {
  const [x1, y1, x2, y2] = [from.x + width, from.y + height / 2, to.x - 6, to.y + height / 2];
  const bend = columnGap / 2;
  // One that passes other columns keeps to the gap between two rows.
  const lane = from.y - rowGap / 2;
  const way = to.column - from.column > 1
    ? `C${x1 + bend} ${y1} ${x1 + bend} ${lane} ${x1 + columnGap} ${lane}H${to.x - columnGap}` +
      `C${x2 - bend} ${lane} ${x2 - bend} ${y2} ${x2} ${y2}`
    : `C${x1 + bend} ${y1} ${x2 - bend} ${y2} ${x2} ${y2}`;
  return (
    <g class={`arrow ${need}`} role="img" aria-label={`${to.name} runs ${needs[need].verb} ${from.name}`}>
      <path d={`M${x1} ${y1}${way}`} />
      <polygon points={`${x2},${y2 - 4} ${to.x},${y2} ${x2},${y2 + 4}`} />
      {need !== "succeeded" && (
        <text x={to.x - columnGap / 2} y={(to.column - from.column > 1 ? lane + y2 : y1 + y2) / 2 - 5}>
          {needs[need].label}
        </text>
      )}
    </g>
  );
}

function Box({ box, namespace, isOwn }: { box: Placed; namespace: string; isOwn: boolean }) {
  const { x, y, name, kind, state, detail, moreParents, moreChildren } = box;
  const standing = !kind && detail ? detail : [state, detail].filter(Boolean).join(" · ");
  const more = [
    moreParents > 0 && `${count(moreParents)} more before`,
    moreChildren > 0 && `${count(moreChildren)} more after`,
  ];
  const drawn = (
    <g class={`box ${toneOf(box)}${isOwn ? " own" : ""}${box.exists ? "" : " hollow"}`}>
      <title>{`${name}: ${standing}`}</title>
      <rect x={x} y={y} width={width} height={height} rx={8} />
      <text class="name" x={x + 12} y={y + 22}>{shortened(name, 21)}</text>
      <text class="standing" x={x + 12} y={y + 40}>{shortened(standing, 26)}</text>
      <text class="more" x={x + 12} y={y + height + 12}>{more.filter(Boolean).join(", ")}</text>
    </g>
  );
  return box.exists && !isOwn ? <a href={jobLink({ namespace, name, kind })}>{drawn}</a> : drawn;
}

export function ChainCard({ chain, namespace }: { chain: Chain; namespace: string }) {
  const boxes = layOut(chain.boxes);
  return (
    <section class="card" aria-label="Chain">
      <h3>Chain</h3>
      <div class="scrolls">
        <svg
          class="chain"
          width={Math.max(...boxes.map(({ x }) => x)) + width + 2}
          height={Math.max(...boxes.map(({ y }) => y)) + height + margin}
        >
          {chain.links.map(({ from, to, need }) => {
            const [parent, child] = [boxes[from], boxes[to]];
            return parent && child && <Link from={parent} to={child} need={need} />;
          })}
          {boxes.map((box, index) => <Box box={box} namespace={namespace} isOwn={index === 0} />)}
        </svg>
      </div>
    </section>
  );
}
