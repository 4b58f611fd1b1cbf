import type { Schema } from "../../shared/types";
import type { Phrase } from "../core/language";

/** For each reason to need a person: its tag, what follows the visitor's name in a notice, and what to do. */
export const NEEDS: Record<Schema<"Need">, { tag: Phrase; call: Phrase; advice?: Phrase }> = {
  unknown_write: { tag: "Check a request", call: "has a request that may not have gone through" },
  requested: { tag: "Waiting", call: "is waiting for a person" },
  unanswered: { tag: "Unanswered", call: "has had no answer", advice: "The visitor has had no answer." },
  failed_send: {
    tag: "Not sent",
    call: "did not get a message",
    advice: "A message was not sent. The thread says why.",
  },
  lost_history: {
    tag: "History lost",
    call: "has lost their earlier conversation",
    advice: "Their earlier conversation cannot be read. If a colleague had it or a request was waiting, take over.",
  },
  apology: {
    tag: "Got an apology",
    call: "got an apology in place of an answer",
    advice: "The agent could not answer, so the visitor got an apology.",
  },
  loop: {
    tag: "Agent went quiet",
    call: "may be a machine",
    advice: "The same message keeps coming, or too many do. If it is a person, reply or release it to the agent.",
  },
  paused: {
    tag: "Channel paused",
    call: "cannot be written to",
    advice: "A message waits because the channel's account or token must be fixed. Tell your developer.",
  },
  delayed: {
    tag: "Delayed",
    call: "has waited ten minutes",
    advice: "Nothing has reached the visitor for ten minutes. Tell your developer.",
  },
};
