// One line for each setting, from the two tables that the binary parses its settings with.
import { read } from "./repository.js";

const SOURCE = "crates/prusik/src/settings.rs";

/** Headings, each with the first words of its settings' names. Any other setting stands under the first. */
const FAMILIES = {
  Engine: [],
  NATS: ["NATS"],
  Model: ["MODEL", "CAP"],
  "Guardrail, transcription and embeddings": ["GUARDRAIL", "TRANSCRIBE", "EMBED"],
  Channels: ["WHATSAPP", "INSTAGRAM", "WEB"],
};

/**
 * @param {string} constant
 * @returns {{name: string, help: string}[]}
 */
function table(constant) {
  const body = read(SOURCE).match(new RegExp(`const ${constant}: .* = &\\[([^]*?)\\n\\];`))?.[1];
  const row = /\(\s*"(\w+)",\s*"([^"\\]+)",?\s*\),/g;
  if (!body || body.replace(row, "").trim()) {
    throw new Error(`${SOURCE}: ${constant} cannot be read. Write only ("NAME", "help") rows, with no escapes.`);
  }
  return [...body.matchAll(row)].map(([, name, help]) => ({ name, help }));
}

export function settings() {
  const all = [...table("FLAGS"), ...table("WITHOUT_FLAG")];
  const sections = Object.entries(FAMILIES).map(([heading, prefixes]) => {
    const lines = (prefixes.length > 0 ? prefixes : [undefined]).flatMap((prefix) =>
      all.filter(({ name }) => prefixOf(name) === prefix).map(({ name, help }) => `- \`PRUSIK_${name}\`: ${help}`),
    );
    return `**${heading}**\n\n${lines.join("\n")}`;
  });
  return sections.join("\n\n");
}

/**
 * @param {string} name
 * @returns {string | undefined} Its first word, if a family claims that word.
 */
function prefixOf(name) {
  return Object.values(FAMILIES)
    .flat()
    .find((prefix) => prefix === name.split("_")[0]);
}
