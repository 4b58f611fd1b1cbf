// The notice that the views are being rebuilt.
/** @import { Rebuilding } from "./types" */
import { h } from "./dom.js";
import { number } from "./format.js";

/** How often a page that shows the notice asks again. */
export const REBUILDING_GAP_MS = 2000;

/** @param {Rebuilding} rebuilding @param {string} meaning What that means for this page. */
export function rebuildingNotice({ done, total }, meaning) {
  const progress = `${number(done)} of ${number(total)} conversations`;
  return h("p", "rebuilding", `Search and reports are being rebuilt: ${progress}. ${meaning}`);
}
