// A change that waits for the gate. Its outcome is announced on whatever page is open, also in a later tab.
import { signal } from "@preact/signals";
import type { Schema } from "../../shared/types";
import { get, Refusal } from "../core/api";
import { HOUR_MS } from "../core/format";
import { t } from "../core/language";
import { sleep } from "../core/live";
import { toast } from "../core/notices";
import { kept, session } from "../core/session";
import type { Status } from "./status";

const GAP_MS = 2000;

export const gateRuns = signal(false);
/** The last refusal in this tab, which can be long. */
export const refusal = signal<unknown>(undefined);

/** `after` is the engine's time of the last outcome before it, and `at` this browser's. */
const awaited = () => kept<{ after: number; at: number }>("gate");
const outcomes = ({ history, held }: Status) => [...history.filter(({ action }) => action !== "push"), ...held];

function announce(outcome: Schema<"Release"> | Schema<"Held"> | undefined): void {
  awaited().clear();
  gateRuns.value = false;
  if (outcome && !("cases" in outcome)) toast(t("Live is now {version}.", { version: outcome.version }));
  else toast(<a href="#/versions">{t("Your change was not made. See why.")}</a>, "bad");
}

export async function throughGate(status: Status, change: () => Promise<Schema<"Release">>): Promise<void> {
  awaited().set({ after: Math.max(0, ...outcomes(status).map(({ at }) => at)), at: Date.now() });
  [gateRuns.value, refusal.value] = [true, undefined];
  try {
    announce(await change());
  } catch (error) {
    // With no answer, the gate may still be running.
    if (error instanceof Refusal && [0, 502, 504].includes(error.status)) {
      [gateRuns.value, refusal.value] = [false, error];
      return void resumeGate();
    }
    refusal.value = error;
    announce(undefined);
  }
}

export async function resumeGate(): Promise<void> {
  for (let wait = awaited().get(); Date.now() - (wait.at ?? 0) < HOUR_MS; wait = awaited().get()) {
    const status = await get("/versions").catch(() => undefined);
    const own = status && outcomes(status).find(({ by, at }) => by.name === session.name && at > (wait.after ?? 0));
    if (own) return announce(own);
    await sleep(GAP_MS);
  }
}
