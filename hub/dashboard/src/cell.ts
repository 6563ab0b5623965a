import { useLayoutEffect, useState } from "preact/hooks";

/** A value that lives outside any component, and that components can follow. */
export class Cell<T> {
  private readonly listeners = new Set<(value: T) => void>();

  constructor(private current: T) {}

  get(): T {
    return this.current;
  }

  set(value: T): void {
    if (value === this.current) return;
    this.current = value;
    for (const listener of [...this.listeners]) listener(value);
  }

  /** Returns the function that ends the subscription. */
  subscribe(listener: (value: T) => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }
}

export function useCell<T>(cell: Cell<T>): T {
  const [, redraw] = useState(cell.get());
  useLayoutEffect(() => {
    redraw(cell.get());
    return cell.subscribe(redraw);
  }, [cell]);
  return cell.get();
}

/** A cell that is kept in the browser, where that is allowed. Empty means unset. */
export function storedCell(area: "localStorage" | "sessionStorage", key: string): Cell<string> {
  const attempt = <T>(access: (storage: Storage) => T): T | null => {
    try {
      return access(window[area]);
    } catch {
      return null;
    }
  };
  const cell = new Cell(attempt((storage) => storage.getItem(key)) ?? "");
  cell.subscribe((value) => attempt((storage) => (value ? storage.setItem(key, value) : storage.removeItem(key))));
  return cell;
}
