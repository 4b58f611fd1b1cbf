// What staff have sent and the engine has not yet taken. Each keeps its key through every try, so it is done once.
import { signal } from "@preact/signals";
import { base64 } from "../../shared/files";
import { newId } from "../../shared/ids";
import { post, Refusal } from "../core/api";
import { cause } from "../core/engine-words";
import { MINUTE_MS, type Snapshot } from "../core/format";
import { t } from "../core/language";
import { sleep, tellChange } from "../core/live";
import { complain } from "../core/notices";
import { kept } from "../core/session";

/** As in the API's paths. */
export type Kind = "reply" | "notes";
export type Outgoing = {
  key: string;
  conversation: string;
  /** The conversation's last event when it was written. */
  after: number;
  at: number;
  kind: Kind;
  text: string;
  file?: File;
  /** A `stopped` one waits for its writer. */
  state: "sending" | "accepted" | "stopped";
  problem?: string;
};

const RETRY_MS = 2000;
const TEXT_MS_MAX = 20_000;
/** After this long a message may no longer fit, so its writer decides. */
const RETRY_MS_MAX = 10 * MINUTE_MS;
/** Until the thread shows it. */
const ACCEPTED_SHOWN_MS = 3000;

const all = signal<Outgoing[]>([]);
/** Each conversation's messages leave in order. */
const queues = new Map<string, Promise<void>>();
const store = () => kept<Record<string, Outgoing>>("outgoing");

export const outgoingOf = (id: string): Outgoing[] => all.value.filter(({ conversation }) => conversation === id);
export const hasUnsent = (): boolean => all.value.some(({ state }) => state !== "accepted");

addEventListener("beforeunload", (event) => {
  if (all.value.some(({ file, state }) => file && state !== "accepted")) event.preventDefault();
});

export function send({ id, seq }: Snapshot, kind: Kind, text: string, file?: File): void {
  start({ key: newId(), conversation: id, after: seq, at: Date.now(), kind, text, file, state: "sending" });
}

/** Takes up what a closed tab left. */
export function resumeSending(): void {
  for (const message of Object.values(store().get())) {
    if (message?.state === "sending" && Date.now() - message.at < RETRY_MS_MAX) start(message);
    else if (message)
      note({ ...message, state: "stopped", problem: message.problem ?? t("It may not have been sent.") });
  }
}

export const retry = (message: Outgoing): void =>
  start({ ...message, at: Date.now(), state: "sending", problem: undefined });

export function discard({ key }: Outgoing): void {
  all.value = all.value.filter((message) => message.key !== key);
  store().set({ [key]: undefined });
}

function note(message: Outgoing): void {
  const isKnown = all.value.some(({ key }) => key === message.key);
  all.value = isKnown ? all.value.map((old) => (old.key === message.key ? message : old)) : [...all.value, message];
  if (!message.file) store().set({ [message.key]: message.state === "accepted" ? undefined : message });
}

function start(message: Outgoing): void {
  note(message);
  const before = queues.get(message.conversation) ?? Promise.resolve();
  queues.set(
    message.conversation,
    before.then(() => deliver(message)),
  );
}

async function deliver(message: Outgoing): Promise<void> {
  const { conversation: id, key, kind, text, file } = message;
  while (all.value.some((one) => one.key === key)) {
    try {
      if (file)
        await post("/conversations/{id}/attachments", { name: file.name, data: await base64(file) }, { id, key });
      else await post(`/conversations/{id}/${kind}`, { text }, { id, key, signal: AbortSignal.timeout(TEXT_MS_MAX) });
      note({ ...message, state: "accepted" });
      setTimeout(discard, ACCEPTED_SHOWN_MS, message);
      return tellChange(id);
    } catch (error) {
      const passes = error instanceof Refusal && (error.status === 0 || error.status >= 500 || error.status === 401);
      const goesOn = passes && Date.now() - message.at < RETRY_MS_MAX;
      const problem = cause(error, { 409: "The conversation has been closed, so this was not sent." });
      note({ ...message, state: goesOn ? "sending" : "stopped", problem });
      // Its writer may be looking at another conversation by now.
      if (!goesOn) return location.hash.includes(id) ? undefined : complain(error);
      await sleep(RETRY_MS);
    }
  }
}
