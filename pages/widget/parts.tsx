const ICONS = {
  chat: "M7 4h10a4 4 0 0 1 4 4v5a4 4 0 0 1-4 4h-5l-5 4v-4a4 4 0 0 1-4-4V8a4 4 0 0 1 4-4zM8 9h8M8 12.5h5",
  close: "M6 6l12 12M18 6L6 18",
  down: "M6 10l6 6 6-6",
  send: "M12 19V5M6 11l6-6 6 6",
  clip: "M17 8v8a5 5 0 0 1-10 0V6.5a3.5 3.5 0 0 1 7 0V15a2 2 0 0 1-4 0V8",
  file: "M13 3H6v18h12V8zM13 3v5h5",
  again: "M4.5 13a7.5 7.5 0 1 0 2-6L4 9.5M4 4.5v5h5",
  shield: "M12 3l7 3v6c0 4-3 7.5-7 9-4-1.5-7-5-7-9V6zM9 12l2 2 4-4",
  tick: "M5 12.5l4.5 4.5L19 7.5",
};

export const Icon = ({ name }: { name: keyof typeof ICONS }) => (
  <svg viewBox="0 0 24 24" aria-hidden="true">
    <path d={ICONS[name]} />
  </svg>
);

export const IconButton = (props: { name: keyof typeof ICONS; label: string; act(): void }) => (
  <button
    type="button"
    class={props.name === "send" ? "icon send" : "icon"}
    aria-label={props.label}
    title={props.label}
    onClick={props.act}
  >
    <Icon name={props.name} />
  </button>
);

export const FileChip = ({ name }: { name: string }) => (
  <span class="file">
    <Icon name="file" />
    <bdi>{name}</bdi>
  </span>
);
