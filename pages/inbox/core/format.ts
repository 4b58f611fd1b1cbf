import type { Schema } from "../../shared/types";
import { locale, t } from "./language";
import { session } from "./session";

export type Snapshot = Schema<"Snapshot">;

export const MINUTE_MS = 60_000;
export const HOUR_MS = 60 * MINUTE_MS;
export const DAY_MS = 24 * HOUR_MS;

export const channelName = (channel: string): string =>
  channel === "whatsapp" ? "WhatsApp" : channel.replace(/^./, (first) => first.toUpperCase());

/** Times are the business's own, as in the commands and the model's prompt. */
function clock(options: Intl.DateTimeFormatOptions, fixedLocale?: string): (at: number) => string {
  let format: Intl.DateTimeFormat | undefined;
  return (at) => {
    format ??= new Intl.DateTimeFormat(fixedLocale ?? locale(), { ...options, timeZone: session.timezone });
    return format.format(at);
  };
}

export const time = clock({ timeStyle: "short" });
export const seconds = clock({ timeStyle: "medium" });
export const day = clock({ weekday: "long", day: "numeric", month: "long", year: "numeric" });
export const date = clock({ day: "numeric", month: "short" });
export const weekTime = clock({ weekday: "short", hour: "2-digit", minute: "2-digit" });
export const moment = (at: number): string => `${date(at)}, ${time(at)}`;
// Swedish writes dates as ISO 8601 does.
export const wallClock = clock({ dateStyle: "short", timeStyle: "medium" }, "sv-SE");

/** The instant at which the business's clocks show `local`, a time with no zone. */
export function fromWallClock(local: string): number | undefined {
  const asUtc = Date.parse(`${local}Z`);
  const offset = (at: number) => Date.parse(`${wallClock(at).replace(" ", "T")}Z`) - at;
  return Number.isNaN(asUtc) ? undefined : asUtc - offset(asUtc - offset(asUtc));
}

export function ago(at: number): string {
  const past = Date.now() - at;
  if (past < MINUTE_MS) return t("now");
  if (past < HOUR_MS) return `${Math.floor(past / MINUTE_MS)} min`;
  return past < DAY_MS ? `${Math.floor(past / HOUR_MS)} h` : date(at);
}

export const number = (value: number, options?: Intl.NumberFormatOptions): string =>
  value.toLocaleString(locale(), options);
export const compact = (value: number): string => number(value, { notation: "compact", maximumFractionDigits: 1 });
export const kilobytes = (bytes: number): string => `${number(Math.ceil(bytes / 1024))} KB`;

export function duration(ms: number): string {
  const [unit, length] =
    ms < 1000 ? ["ms", 1] : ms < MINUTE_MS ? ["s", 1000] : ms < 2 * HOUR_MS ? ["min", MINUTE_MS] : ["h", HOUR_MS];
  return `${number(ms / length, { maximumFractionDigits: 1 })} ${unit}`;
}

/** A conversation often costs less than a cent. */
export const money = (amount: number): string =>
  number(amount, {
    style: "currency",
    currency: session.currency ?? "USD",
    minimumFractionDigits: amount < 1 ? 4 : 2,
  });

export const tokens = (usage?: Schema<"Usage"> | null): number => (usage?.input ?? 0) + (usage?.output ?? 0);
export const json = (value: unknown): string => (typeof value === "string" ? value : JSON.stringify(value, null, 2));
export const unnamed = (contact: string): string => t("Visitor {id}", { id: contact.slice(-4).toUpperCase() });
export const visitorName = (state: Snapshot): string =>
  state.name?.trim() || state.subject || state.phone || unnamed(state.contact);
