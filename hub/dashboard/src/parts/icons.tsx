const paths = {
  fleet: "M4 4h6v6H4zM14 4h6v6h-6zM4 14h6v6H4zM14 14h6v6h-6z",
  queues: "M4 4h9v4H4zM8 8v10h4M8 12h4M12 10.5h8v3h-8zM12 16.5h8v3h-8z",
  workloads: "M9 6h11M9 12h11M9 18h11M4 6h1M4 12h1M4 18h1",
  calendar: "M4 6h16v14H4zM4 11h16M8 3v5M16 3v5",
  mine: "M12 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8zM5 20a7 5 0 0 1 14 0",
  budgets: "M4 7h16v12H4zM4 7l12-3v3M16 13h.1",
  usage: "M5 20v-7M12 20V4M19 20V9",
  activity: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zM12 7v5l3 2",
  theme: "M20 14a8 8 0 1 1-10-10 7 7 0 0 0 10 10z",
  keys: "M3 6h18v12H3zM7 10h.1M11 10h.1M15 10h2M8 14h8",
  leave: "M10 4H5v16h5M15 8l4 4-4 4M19 12H9",
  plus: "M12 5v14M5 12h14",
  download: "M12 4v11M7 11l5 5 5-5M5 20h14",
  chevron: "M7 10l5 5 5-5",
};

export function Icon({ name }: { name: keyof typeof paths }) {
  return <svg class="icon" viewBox="0 0 24 24" aria-hidden="true"><path d={paths[name]} /></svg>;
}

export function Logo() {
  return (
    <svg class="logo" viewBox="0 0 32 32" aria-hidden="true">
      <rect width="32" height="32" rx="7" fill="#0e7f8c" />
      <path fill="#fff" d="M5 19h22l-3.5 6h-15zM9 13h6v4.5H9zm7.5 0h6v4.5h-6zm0-6h6v4.5h-6z" />
    </svg>
  );
}
