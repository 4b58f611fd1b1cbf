// A thread's notices in the reader's language.
import type { Schema } from "../../shared/types";
import { forReader } from "../core/engine-words";
import { language, type Phrase, t } from "../core/language";
import type { EntryOf } from "./entry-types";
import { NEEDS } from "./need-words";

export const RATINGS: Record<Schema<"Rating">, Phrase> = { good: "Good", okay: "Okay", bad: "Bad" };

/** By the event and its word, or by the event alone. */
const NOTICES: Record<string, Phrase | undefined> = {
  "handoff_requested visitor_asked": "The visitor asked for a person",
  "handoff_requested owner_removed": "The account of the person who had it was removed",
  handoff_requested: "The agent called a person",
  taken_over: "{name} took over",
  assigned: "{name} handed it to {what}",
  released: "It went back to the agent",
  dismissed: "{name} took it off Waiting",
  closed: "The conversation was closed",
  "write_settled ran": "{name} recorded that the request went through",
  write_settled: "{name} recorded that the request did not go through",
  "consent_changed stop": "The visitor wants no messages that you start",
  "consent_changed stop_marketing": "The visitor wants no marketing",
  consent_changed: "The visitor accepts messages again",
  signed_in: "The visitor signed in",
  signed_out: "The visitor signed out",
  token_rejected: "The visitor could not be signed in",
  sign_in_code_wrong: "The visitor could not be signed in",
  confirm_refused: "A confirmation was not accepted",
  prompted: "The business asked the agent to write",
  followed_up: "The visitor went quiet, so the agent may follow up",
  "rated good": "The visitor gave a good rating",
  "rated okay": "The visitor gave a middling rating",
  rated: "The visitor gave a bad rating",
  remembered: "The agent remembers: {what}",
  forgot: "The agent forgets: {what}",
  outreach_refused: "A message from the business was not sent",
  model_failed: "The agent could not answer",
  turn_ended: "The agent could not answer",
  answer_given_up: "The agent could not answer",
};

export function noticeText({ text, event, by, what }: EntryOf<"notice" | "handoff">): string {
  const need = event === "person_needed" ? NEEDS[what as Schema<"Need">]?.tag : undefined;
  const [phrase, exact] = [NOTICES[`${event} ${what}`] ?? NOTICES[event] ?? need, forReader(text)];
  if (phrase && (language !== "en" || !exact || event === "followed_up"))
    return t(phrase, { name: by ?? "", what: what ?? "" });
  return exact.charAt(0).toUpperCase() + exact.slice(1);
}
