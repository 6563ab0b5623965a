import type { ComponentChildren } from "preact";
import { useCell } from "../cell";
import { duration, moment } from "../format";
import { now } from "../live";
import type { Phase } from "../types";
import { announce } from "./dialog";

export type Tone = "good" | "warn" | "bad" | "busy" | "held" | "idle";

export const phaseTones: Record<Phase, Tone> = {
  Pending: "warn",
  Reserved: "held",
  Starting: "warn",
  Running: "busy",
  Stopping: "held",
  Inactive: "idle",
  Succeeded: "good",
  Failed: "bad",
};

export function Badge({ tone, children }: { tone: Tone; children: ComponentChildren }) {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function Age({ time, suffix = "" }: { time: string | null; suffix?: string }) {
  const present = useCell(now);
  if (!time) return <>–</>;
  return <time dateTime={time} title={moment(time)}>{duration((present - Date.parse(time)) / 1000)}{suffix}</time>;
}

interface BarProps {
  label: string;
  scale: number;
  /** From the left, by their CSS classes. */
  parts: Record<string, number>;
}

export function Bar({ label, scale, parts }: BarProps) {
  return (
    <div class="bar" role="img" aria-label={label} title={label}>
      {Object.entries(parts).map(([name, value]) => (
        <span key={name} class={name} style={{ width: `${scale > 0 ? (100 * Math.max(0, value)) / scale : 0}%` }} />
      ))}
    </div>
  );
}

interface ChoicesProps {
  label: string;
  options: readonly string[];
  chosen: readonly string[];
  onChoose: (option: string) => void;
}

export function Choices({ label, options, chosen, onChoose }: ChoicesProps) {
  return (
    <div class="choices" role="group" aria-label={label}>
      {options.map((option) => (
        <button key={option} aria-pressed={chosen.includes(option)} onClick={() => onChoose(option)}>{option}</button>
      ))}
    </div>
  );
}

interface FilterProps {
  label: string;
  all: string;
  options: readonly string[];
  value: string | undefined;
  onChoose: (option: string) => void;
}

/** Also offers a value that came by a link and is not among the options. */
export function Filter({ label, all, options, value = "", onChoose }: FilterProps) {
  return (
    <select aria-label={label} value={value} onChange={(event) => onChoose(event.currentTarget.value)}>
      <option value="">{all}</option>
      {[...new Set([...options, value])].filter(Boolean).map((one) => <option key={one} value={one}>{one}</option>)}
    </select>
  );
}

export function CopyButton({ text }: { text: string }) {
  async function copy() {
    try {
      await navigator.clipboard.writeText(text);
      announce("Copied");
    } catch {
      announce("The browser does not allow copying. Select the text instead.");
    }
  }
  return <button type="button" onClick={() => void copy()}>Copy</button>;
}
