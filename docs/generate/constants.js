// Evaluates a Rust constant from its source: products, exact quotients and shifts of numbers and other constants.
// A `Duration` comes out in milliseconds.
import { existsSync, readdirSync } from "node:fs";
import { locate, read } from "./repository.js";

const DURATION_MS = { millis: 1, secs: 1000, mins: 60_000, hours: 3_600_000 };

/**
 * @param {string} file
 * @param {string} name `BYTES_MAX`, a tuple's part such as `NAME_LIMIT.0`, or a default field such as `Limits.time`.
 * @returns {string[]} The expression of each definition in the file.
 */
function definitions(file, name) {
  const [item, part] = name.split(".");
  const source = existsSync(locate(file)) ? read(file) : "";
  if (part && !/^\d+$/.test(part)) {
    const body = source.match(new RegExp(`^impl Default for ${item} \\{[^]*?^\\}`, "m"))?.[0] ?? "";
    return [...body.matchAll(new RegExp(`^ +${part}: (.+),$`, "gm"))].map(([, value]) => value);
  }
  const found = source.matchAll(new RegExp(`^ *(?:pub\\S* )?const ${item}: [^=]+=([^;]+);`, "gm"));
  return [...found].map(([, value]) => (part ? (value.trim().slice(1, -1).split(",")[Number(part)] ?? "") : value));
}

/**
 * The file that defines a constant which `file` uses: itself, or else the only file of its crate that exports it.
 * @param {string} file
 * @param {string} name
 */
function home(file, name) {
  if (definitions(file, name).length > 0) return file;
  const folder = file.replace(/\/src\/.*/, "/src");
  const paths = readdirSync(locate(folder), { recursive: true }).map((path) => `${folder}/${path}`);
  const exported = new RegExp(`^pub\\S* const ${name}:`, "m");
  const homes = paths.filter((path) => path.endsWith(".rs") && exported.test(read(path)));
  if (homes.length !== 1) throw new Error(`${name} is exported by ${homes.length} files of ${folder}`);
  return homes[0];
}

/**
 * @param {string} expression
 * @param {string} file
 * @returns {number}
 */
function evaluate(expression, file) {
  const text = expression.trim();
  if (/^\d[\d_]*(\.\d+)?$/.test(text)) return Number(text.replaceAll("_", ""));
  if (/^[A-Z][A-Z\d_]*$/.test(text)) return constant(home(file, text), text);
  const duration = text.match(/^Duration::from_(millis|secs|mins|hours)\(([^()]+)\)$/);
  if (duration) return evaluate(duration[2], file) * DURATION_MS[duration[1]];
  // The operator that binds least, and of equals the last, is applied last.
  const [, left, operator, right] = text.match(/^(.+)(<<)(.+)$/s) ?? text.match(/^(.+)([*/])(.+)$/s) ?? [];
  if (!operator) throw new Error(`\`${text}\` cannot be evaluated`);
  const [a, b] = [evaluate(left, file), evaluate(right, file)];
  if (operator === "/" && a % b !== 0) throw new Error(`\`${text}\` leaves a remainder`);
  return { "<<": a * 2 ** b, "*": a * b, "/": a / b }[operator];
}

/**
 * @param {string} file
 * @param {string} name
 * @returns {number}
 */
export function constant(file, name) {
  const found = definitions(file, name);
  if (found.length !== 1) throw new Error(`${file} defines ${name} ${found.length} times`);
  return evaluate(found[0], file);
}
