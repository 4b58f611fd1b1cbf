// Fills limits.template, in which each number is written `{FILE CONSTANT}` or `{FILE CONSTANT UNIT}`.
import { constant } from "./constants.js";
import { read } from "./repository.js";

const TEMPLATE = "docs/generate/limits.template";
const REFERENCE = /\{([^{}]*)\}/g;

const SIZES = { GiB: 2 ** 30, MiB: 2 ** 20, KiB: 2 ** 10, MB: 1e6, kB: 1e3 };
const SPANS_MS = { day: 86_400_000, hour: 3_600_000, minute: 60_000, second: 1000, millisecond: 1 };

/** @param {number} number */
const count = (number) => number.toLocaleString("en-GB");

/** @param {number} bytes */
function size(bytes) {
  const unit = Object.keys(SIZES).find((unit) => bytes % SIZES[unit] === 0);
  return unit ? `${count(bytes / SIZES[unit])} ${unit}` : `${count(bytes)} bytes`;
}

/** @param {number} ms */
function span(ms) {
  const unit = Object.keys(SPANS_MS).find((unit) => ms % SPANS_MS[unit] === 0) ?? "millisecond";
  return `${count(ms / SPANS_MS[unit])} ${unit}${ms === SPANS_MS[unit] ? "" : "s"}`;
}

/**
 * How to print a constant, by the unit that it is counted in. A `Duration` counts in `ms`.
 * @type {Record<string, (value: number) => string>}
 */
const UNITS = { count, bytes: size, ms: span, seconds: (seconds) => span(seconds * 1000) };

/** @param {string} reference */
function fill(reference) {
  const [file, name = "", unit = "count"] = reference.trim().split(/\s+/);
  try {
    if (!Object.hasOwn(UNITS, unit)) throw new Error(`${unit} is not a unit`);
    return UNITS[unit](constant(file, name));
  } catch (error) {
    throw new Error(`${TEMPLATE}: {${reference}}: ${error.message}. Correct the reference, or simplify the constant.`);
  }
}

export function limits() {
  const template = read(TEMPLATE);
  // A status code is written in backticks, and a link's address may hold anything.
  const prose = template.replace(REFERENCE, "").replace(/`[^`]*`|\]\([^)]*\)/g, "");
  const typed = prose.match(/^.*(?<![\w-])\d.*$/m);
  if (typed) throw new Error(`${TEMPLATE} has a typed number in "${typed[0].trim()}". Refer to its constant.`);
  // An indented line goes on from the one before, so that the template can be narrow.
  return template.replace(/\n +/g, " ").replace(REFERENCE, (_, reference) => fill(reference));
}
