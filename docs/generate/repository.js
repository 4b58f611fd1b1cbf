// The repository's files, by their paths from its root.
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

/** @param {string} path */
export const locate = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

/** @param {string} path */
export const read = (path) => readFileSync(locate(path), "utf8");
