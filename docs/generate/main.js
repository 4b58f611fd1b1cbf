// Writes the parts of the manual that come from the code. With --check, it fails if they are stale.
// Each part stands in its page between `<!-- generated: NAME -->` and `<!-- end -->`.
import { writeFileSync } from "node:fs";
import { commands } from "./commands.js";
import { fixedLines } from "./fixed-lines.js";
import { keys } from "./keys.js";
import { limits } from "./limits.js";
import { locate, read } from "./repository.js";
import { settings } from "./settings.js";

/** @type {Record<string, Record<string, () => string>>} */
const PAGES = {
  "docs/reference.md": { commands, settings, keys },
  "docs/limits.md": { limits },
  "docs/workspace.md": { fixedLines },
};

/**
 * @param {string} page
 * @returns {string} The page with each of its parts written afresh.
 */
function regenerate(page) {
  let text = read(page);
  for (const [name, generate] of Object.entries(PAGES[page])) {
    const [opening, closing] = [`<!-- generated: ${name} -->`, "<!-- end -->"];
    const region = new RegExp(`${opening}(?:(?!<!-- generated).)*?${closing}`, "s");
    if (!region.test(text)) throw new Error(`${page} has lost its markers. Put back ${opening} and ${closing}.`);
    text = text.replace(region, () => `${opening}\n\n${generate().trim()}\n\n${closing}`);
  }
  return text;
}

for (const page of Object.keys(PAGES)) {
  try {
    const fresh = regenerate(page);
    if (fresh === read(page)) continue;
    if (process.argv.includes("--check")) throw new Error(`${page} is stale. Run \`just reference\`.`);
    writeFileSync(locate(page), fresh);
  } catch (error) {
    console.error(error.message);
    process.exitCode = 1;
  }
}
