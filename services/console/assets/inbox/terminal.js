// The terminal in a thread: groups of steps, and the files to download.
/** @import { Entry, EntryOf } from "../core/types" */
import { API, conversationPath, get, latestOnly, query } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { number } from "../core/format.js";
import { icon } from "../core/icons.js";
import { complain, tag } from "../core/parts.js";

/** @param {Entry | undefined} entry @returns {entry is EntryOf<"tool">} */
export const isStep = (entry) => entry?.type === "tool" && entry.tool === "terminal";

/** The header of the run of steps that starts at `first`. @param {Entry[]} entries @param {number} first */
export function stepsHeader(entries, first) {
  let [count, blocked] = [0, 0];
  for (; isStep(entries[first + count]); count++) {
    if (entries[first + count].safeguard?.safeguard === "command_block") blocked++;
  }
  const alarm = () => blocked > 0 && tag(`${blocked} blocked by a safeguard`, "bad");
  const draw = () => h("div", "entry", h("p", "step-count", `${count} ${count === 1 ? "step" : "steps"} `, alarm()));
  return { key: `steps ${entries[first].seq}`, data: [count, blocked], draw };
}

/** The subject's output folder. @param {string} id */
export function outputFiles(id) {
  const element = h("div", { class: "downloads", role: "group", "aria-label": "Output files", hidden: true });
  const [base, signal] = [conversationPath(id), latestOnly()];
  /** @param {{ path: string, bytes: number }} file */
  const link = ({ path, bytes }) =>
    h(
      "a",
      { href: `${API}${base}/download${query({ path })}`, download: path.slice(path.lastIndexOf("/") + 1) },
      icon("file"),
      h("bdi", {}, path),
      ` · ${number(Math.ceil(bytes / 1024))} KB`,
    );
  const load = () =>
    get(`${base}/files`, {}, signal()).then(({ files }) => {
      fill(element, ...files.map(link));
      element.hidden = files.length === 0;
    }, complain);
  return { element, load };
}
