// The engine speaks English, and to developers. This is what the others read in its place.
import type { Schema } from "../../shared/types";
import { Refusal } from "./api";
import { language, type Phrase, t } from "./language";
import { may } from "./session";

const SECTIONS = "agent|approval|auth|backend|business|guardrail|handoff|instagram|request|respond|whatsapp|widget";
/** A command, a flag, a setting or a key of the manifest. */
const FOR_DEVELOPERS = new RegExp(
  `\`|\\bprusik [a-z]|PRUSIK_|\\s--[a-z]|\\.yml\\b|(^|[\\s(])(${SECTIONS})\\.(?!com|net|org|example)[a-z_]+\\b(?![./]\\w*/)`,
);
const BY_STATUS: Record<number, Phrase> = {
  0: "Prusik cannot be reached. Check your connection, and try again.",
  400: "That was not accepted. Check what you typed.",
  401: "You are not signed in. Sign in again.",
  403: "Your role does not allow this. Ask a supervisor.",
  404: "That is no longer there. Reload the page.",
  409: "That cannot be done now, since something has changed. Look again.",
  413: "That is too large. Send something smaller.",
  415: "This channel does not take that type of file.",
  429: "Too many tries. Wait a few minutes.",
};
const SAFEGUARDS: Partial<Record<Schema<"Safeguard">, Phrase>> = {
  guardrail: "Guardrail",
  reply_checks: "Reply checks",
  approval: "Approval",
  rule: "Rule",
  command_block: "Command block",
  handoff: "Handoff",
};

export function sentence(text: string): string {
  const capital = /^\w*_/.test(text) ? text : text.charAt(0).toUpperCase() + text.slice(1);
  return /[.?!]$/.test(capital) ? capital : `${capital}.`;
}

/** A name such as `reply_checks`, as a heading. */
export const words = (name: string): string => name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");

export const safeguardName = (name: Schema<"Safeguard">): string =>
  SAFEGUARDS[name] ? t(SAFEGUARDS[name]) : words(name);

/** Leaves out the sentences that only a developer can act on. */
export function forReader(text: string): string {
  if (may("developer")) return text;
  const sentences = text.split(/(?<=[.?!] |\n)/);
  return sentences
    .filter((one) => !FOR_DEVELOPERS.test(one))
    .join("")
    .trim();
}

/** What to tell the user, or nothing for a request that was called off. `known` says what a status means here. */
export function cause(error: unknown, known: Record<number, Phrase> = {}): string | undefined {
  if (!(error instanceof Error) || error.name === "AbortError") return undefined;
  const status = error instanceof Refusal ? error.status : 0;
  const exact = language === "en" && error instanceof Refusal && forReader(error.message);
  return exact
    ? sentence(exact)
    : t(
        known[status] ?? BY_STATUS[status] ?? "Prusik has a problem. Try again, and tell your developer if it goes on.",
      );
}
