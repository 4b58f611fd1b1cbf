// The keys of the engine's fixed lines, as one paragraph.
import { read } from "./repository.js";

const SOURCE = "crates/workspace/src/lines.rs";

export function fixedLines() {
  const keys = [...read(SOURCE).matchAll(/^ {4}\w+ "(\w+)" \[/gm)].map(([, key]) => `\`${key}\``);
  if (keys.length === 0) throw new Error(`${SOURCE} declares no lines. Adapt docs/generate/fixed-lines.js.`);
  return `${keys.join(", ")}.`.replace(/(.{1,130})(?: |$)/g, "$1\n");
}
