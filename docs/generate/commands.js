// One line for each command, from the binary's own help.
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { locate } from "./repository.js";

const BINARY = process.env.PRUSIK_BIN ?? locate("target/debug/prusik");

/** @param {string[]} path A command's words, such as `["kb", "add"]`. */
function help(path) {
  const env = { ...process.env, COLUMNS: "1000", NO_COLOR: "1" };
  return execFileSync(BINARY, [...path, "-h"], { encoding: "utf8", env, argv0: "prusik" });
}

/**
 * The commands that a help page lists, under each heading. Options, arguments and examples are passed over, since
 * none is a bare word followed by a gap.
 * @param {string} page
 * @returns {{heading: string, names: string[]}[]}
 */
function groups(page) {
  const listed = page.split("\n\n").map((paragraph) => ({
    heading: paragraph.split(":\n")[0],
    names: (paragraph.match(/(?<=^ {2})[a-z][a-z-]*(?= {2})/gm) ?? []).filter((name) => name !== "help"),
  }));
  return listed.filter(({ names }) => names.length > 0);
}

/**
 * The lines of a command and its subcommands. A command that does nothing without a subcommand gets no line.
 * @param {string[]} path
 * @returns {string[]}
 */
function describe(path) {
  const page = help(path);
  const usage = page.match(/^Usage: \S+ (.+)$/m)?.[1];
  if (!usage) throw new Error(`\`prusik ${path.join(" ")} -h\` shows no usage. Adapt docs/generate/commands.js.`);
  const below = groups(page).flatMap(({ names }) => names.flatMap((name) => describe([...path, name])));
  if (usage.endsWith("<COMMAND>")) return below;
  return [`- \`${usage.replace(/ \[(OPTIONS|COMMAND)\]/g, "")}\`: ${page.split("\n")[0]}`, ...below];
}

export function commands() {
  if (!existsSync(BINARY)) throw new Error(`${BINARY} is missing. Run \`cargo build\`, or set PRUSIK_BIN.`);
  const sections = groups(help([])).map(
    ({ heading, names }) => `**${heading}**\n\n${names.flatMap((name) => describe([name])).join("\n")}`,
  );
  if (sections.length === 0) throw new Error("`prusik -h` lists no commands. Adapt docs/generate/commands.js.");
  return sections.join("\n\n");
}
