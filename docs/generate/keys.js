// One line for each YAML key, from the JSON Schemas that the Rust types generate.
import { read } from "./repository.js";

/**
 * @typedef {object} Schema
 * @property {string} [description]
 * @property {boolean} [deprecated]
 * @property {Schema[]} [anyOf]
 * @property {Record<string, Schema>} [properties]
 * @property {Schema | boolean} [additionalProperties]
 * @property {string[]} [required]
 * @property {Schema} [items]
 * @property {(string | null)[]} [enum]
 */

const FILES = { "prusik.yml": "schemas/manifest.json", "tools/NAME.yml": "schemas/tool.json" };

/**
 * The object of described keys within a schema, if any. In a map, such as `accounts`, it stands under `NAME`.
 * @param {Schema} schema
 * @param {string} path
 * @returns {{object: Schema, path: string} | undefined}
 */
function nested(schema, path) {
  if (Object.values(schema.properties ?? {}).some((key) => key.description)) return { object: schema, path };
  if (typeof schema.additionalProperties === "object") return nested(schema.additionalProperties, `${path}.NAME`);
  return schema.anyOf?.map((form) => nested(form, path)).find(Boolean);
}

/**
 * @param {string} path
 * @param {Schema} schema
 * @param {boolean} isRequired
 */
function line(path, schema, isRequired) {
  if (!schema.description) {
    throw new Error(`The key ${path} has no description. Give it a doc comment in crates/workspace/src/syntax.`);
  }
  const values = ((schema.items ?? schema).enum ?? []).filter(Boolean).map((value) => `\`${value}\``);
  const notes = isRequired ? ["required", ...values] : values;
  return `- \`${path}\`${notes.length > 0 ? ` (${notes.join(", ")})` : ""}: ${schema.description}`;
}

/**
 * @param {Schema} object
 * @param {string} prefix
 * @param {Map<string, string>} listed Where each set of keys was first listed, so that OAuth's are listed once.
 * @returns {string[]}
 */
function describe(object, prefix, listed) {
  return Object.entries(object.properties ?? {}).flatMap(([key, schema]) => {
    if (schema.deprecated) return [];
    const own = () => line(prefix + key, schema, object.required?.includes(key) ?? false);
    const inner = nested(schema, prefix + key);
    if (!inner) return [own()];
    const shape = JSON.stringify(inner.object.properties);
    if (listed.has(shape)) return [`${own()} Keys as in \`${listed.get(shape)}\`.`];
    listed.set(shape, inner.path);
    return [...(schema.description ? [own()] : []), ...describe(inner.object, `${inner.path}.`, listed)];
  });
}

export function keys() {
  const listed = new Map();
  const sections = Object.entries(FILES).map(
    ([file, schema]) => `**\`${file}\`**\n\n${describe(JSON.parse(read(schema)), "", listed).join("\n")}`,
  );
  return sections.join("\n\n");
}
