// The address within the inbox, `#/page/rest?query`, and the keys that work there.
import { signal } from "@preact/signals";
import { useLayoutEffect, useRef } from "preact/hooks";

export type Keys = Record<string, () => unknown>;

function read() {
  const [path, query] = location.hash.slice("#/".length).split("?");
  const [page, ...rest] = path.split("/");
  return { page, rest, query: new URLSearchParams(query) };
}

export const place = signal(read());
addEventListener("hashchange", () => {
  place.value = read();
});

const bound = new Set<{ current: Keys }>();

export function useKeys(keys: Keys): void {
  const latest = useRef(keys);
  latest.current = keys;
  useLayoutEffect(() => {
    bound.add(latest);
    return () => bound.delete(latest);
  }, []);
}

addEventListener("keydown", (event) => {
  if (event.defaultPrevented || event.ctrlKey || event.metaKey || document.querySelector("dialog[open]")) return;
  const box = event.target instanceof HTMLElement && event.target.closest("input:not([type=range]), textarea, select");
  if (box instanceof HTMLElement && !event.altKey) {
    if (event.key === "Escape" && !event.isComposing) box.blur();
    return;
  }
  // With Alt, a Mac reports another character, so the key's place counts.
  const name = event.altKey ? `Alt+${event.code}` : event.key;
  const work = [...bound].find((keys) => name in keys.current)?.current[name];
  if (!work) return;
  event.preventDefault();
  work();
});
