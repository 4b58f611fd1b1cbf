const RING = "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18";
/** Strokes on a 24 by 24 grid. */
const PATHS = {
  clock: `${RING}M12 7v5l3 2`,
  person: "M12 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8M4 21c1-4 4-6 8-6s7 2 8 6",
  people: "M9 5a3.5 3.5 0 1 0 0 7 3.5 3.5 0 0 0 0-7M2 20c1-3 3-5 7-5s6 2 7 5M16 5c4 1 4 6 0 7M19 15c2 1 2.5 3 3 5",
  approve: `${RING}M8 12l3 3 5-6`,
  shield: "M12 3l8 3v6c0 4-3 7-8 9-5-2-8-5-8-9V6zM12 8v5M12 16v.1",
  tray: "M3 13l3-8h12l3 8v6H3zM3 13h5l1 3h6l1-3h5",
  chart: "M4 4v16h16M9 16v-5M14 16V7M19 16v-3",
  search: "M10.5 4a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13M15.5 15.5L20 20",
  question: `${RING}M9.5 9.5c0-3 5-3 5 0 0 2-2.5 2-2.5 4M12 17v.1`,
  bell: "M5 17l1.5-2v-5a5.5 5.5 0 0 1 11 0v5l1.5 2zM10 20.5h4",
  theme: `${RING}M12 3v18M12 8h8M12 12h9M12 16h8`,
  keys: "M3 6h18v12H3zM7 10h.1M11 10h.1M15 10h2M8 14h8",
  out: "M10 4H5v16h5M15 8l4 4-4 4M19 12H9",
  left: "M15 5l-7 7 7 7",
  right: "M9 5l7 7-7 7",
  first: "M18 5l-7 7 7 7M6 5v14",
  last: "M6 5l7 7-7 7M18 5v14",
  tool: "M8 7l-5 5 5 5M16 7l5 5-5 5M13.5 5l-3 14",
  file: "M6 3h8l5 5v13H6zM14 3v5h5",
  download: "M12 4v11M7 11l5 5 5-5M5 20h14",
  note: "M4 20l1-5L16 4l4 4L9 19zM14 6l4 4",
  flag: "M5 21V4h13l-3 4.5 3 4.5H5",
  eye: "M2 12c5-9 15-9 20 0-5 9-15 9-20 0M12 9a3 3 0 1 0 0 6 3 3 0 0 0 0-6",
  layers: "M12 3l9 5-9 5-9-5zM3 12l9 5 9-5M3 16l9 5 9-5",
  book: "M12 6c-2-2-6-2-9-1v14c3-1 7-1 9 1 2-2 6-2 9-1V5c-3-1-7-1-9 1M12 6v14",
  menu: "M4 7h16M4 12h16M4 17h16",
  clip: "M17 8v8a5 5 0 0 1-10 0V6.5a3.5 3.5 0 0 1 7 0V15a2 2 0 0 1-4 0V8",
  close: "M6 6l12 12M18 6L6 18",
};

export type IconName = keyof typeof PATHS;

export const Icon = ({ name }: { name: IconName }) => (
  <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
    <path d={PATHS[name]} />
  </svg>
);
