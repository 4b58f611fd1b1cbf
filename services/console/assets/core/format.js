/** @import { Snapshot, Usage } from "./types" */
import { session } from "./api.js";

export const MINUTE_MS = 60_000;
export const HOUR_MS = 60 * MINUTE_MS;
export const DAY_MS = 24 * HOUR_MS;
/** @param {string} channel */
export const channelName = (channel) =>
  channel === "whatsapp" ? "WhatsApp" : channel.replace(/^./, (first) => first.toUpperCase());

/** Times are the business's own, as in the commands and the model's prompt. @param {Intl.DateTimeFormatOptions} options */
function clock(options, locale = "en-GB") {
  /** @type {Intl.DateTimeFormat | undefined} */
  let format;
  return (/** @type {number} */ at) => {
    format ??= new Intl.DateTimeFormat(locale, { ...options, timeZone: session.timezone });
    return format.format(at);
  };
}

export const time = clock({ timeStyle: "short" });
export const seconds = clock({ timeStyle: "medium" });
export const day = clock({ weekday: "long", day: "numeric", month: "long", year: "numeric" });
export const date = clock({ day: "numeric", month: "short" });
export const weekTime = clock({ weekday: "short", hour: "2-digit", minute: "2-digit" });
export const moment = (/** @type {number} */ at) => `${date(at)}, ${time(at)}`;
// Swedish writes dates as ISO 8601 does.
const wall = clock({ dateStyle: "short", timeStyle: "medium" }, "sv-SE");

/** The instant at which the business's clocks show `local`, a time with no zone. @param {string} local */
export function fromWallClock(local) {
  const asUtc = Date.parse(`${local}Z`);
  const offset = (/** @type {number} */ at) => Date.parse(`${wall(at).replace(" ", "T")}Z`) - at;
  return Number.isNaN(asUtc) ? undefined : asUtc - offset(asUtc - offset(asUtc));
}

/** @param {number} at */
export function ago(at) {
  const past = Date.now() - at;
  if (past < MINUTE_MS) return "now";
  if (past < HOUR_MS) return `${Math.floor(past / MINUTE_MS)} min`;
  return past < DAY_MS ? `${Math.floor(past / HOUR_MS)} h` : date(at);
}

/** @param {number} ms */
export function duration(ms) {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  return ms < MINUTE_MS ? `${+(ms / 1000).toFixed(1)} s` : `${+(ms / MINUTE_MS).toFixed(1)} min`;
}

export const number = new Intl.NumberFormat("en").format;
export const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 }).format;

/** @param {number} amount @param {string} noun */
export const count = (amount, noun) => `${number(amount)} ${noun}${amount === 1 ? "" : "s"}`;
/** @param {Usage | null | undefined} usage */
export const tokens = (usage) => (usage?.input ?? 0) + (usage?.output ?? 0);
/** A name such as `reply_checks`, as a heading. @param {string} name */
export const words = (name) => name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");
/** @param {unknown} value */
export const json = (value) => (typeof value === "string" ? value : JSON.stringify(value, null, 2));

/** @param {string} text */
export function sentence(text) {
  const capital = /^\w*_/.test(text) ? text : text.charAt(0).toUpperCase() + text.slice(1);
  return /[.?!]$/.test(capital) ? capital : `${capital}.`;
}

/** @param {Snapshot} state */
export function visitorName(state) {
  return state.name?.trim() || state.subject || state.phone || `Visitor ${state.contact.slice(-4).toUpperCase()}`;
}
