import { printable } from "./format";

export const mostLines = 2000;
const longestLine = 4000;
/** What the hub puts before each line if a job has several containers. `[3/10] ` is a program's own. */
const sourcePattern = /^\[(?!\d+\/)[a-z\d.-]+\/[a-z\d-]+\] /;

/** Both ends of a long line stay, since an error is often at the far one. */
function shortened(text: string): string {
  return text.length > longestLine ? `${text.slice(0, longestLine / 2)} … ${text.slice(-longestLine / 2)}` : text;
}

/** The last lines of a log. After a carriage return, a container's next text takes the place of its line. */
export class Terminal {
  private rows: { text: string }[] = [];
  /** By source, the row that has had no line feed yet. */
  private readonly open = new Map<string, { text: string }>();
  /** The source that text without a prefix belongs to. */
  private source = "";
  private rest = "";

  write(chunk: string): void {
    const parts = (this.rest + chunk).split(/([\r\n])/);
    this.rest = shortened(parts.pop() ?? "");
    for (let i = 0; i < parts.length; i += 2) this.draw(parts[i] ?? "", parts[i + 1] === "\n");
    this.rows = this.rows.slice(-mostLines);
  }

  /** Shows what has had no end of line. */
  end(): void {
    if (this.rest) this.write("\n");
  }

  lines(): string[] {
    return this.rows.map((row) => row.text);
  }

  private draw(part: string, endsLine: boolean): void {
    const prefix = sourcePattern.exec(part)?.[0] ?? "";
    const source = prefix || this.source;
    const text = printable(shortened(part.slice(prefix.length)));
    let row = this.open.get(source);
    if (!row) this.rows.push((row = { text: source }));
    if (text) row.text = source + text;
    if (endsLine) this.open.delete(source);
    else this.open.set(source, row);
    this.source = endsLine ? "" : source;
  }
}
