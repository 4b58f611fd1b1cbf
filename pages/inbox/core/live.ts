// Keeping what a page shows up with the engine.
import { useEffect, useMemo, useRef, useState } from "preact/hooks";

type Listener = (conversation?: string) => void;

const RETRY_MS = 3000;
const listeners = new Set<Listener>();

/** A conversation changed or, with no id, any may have. */
export function tellChange(conversation?: string): void {
  for (const listener of listeners) listener(conversation);
}

export function onChange(listener: Listener): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export const sleep = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

/** Runs `work` at once, and then at most once a gap however often it is asked for. The last ask always gets a run. */
export function paced(gapMs: number, work: () => Promise<unknown>): () => Promise<void> {
  let [running, wanted] = [false, false];
  return async () => {
    wanted = true;
    if (running) return;
    running = true;
    try {
      while (wanted) {
        wanted = false;
        await work();
        await sleep(gapMs);
      }
    } finally {
      running = false;
    }
  };
}

type Options<Data> = {
  /** Whether a change of this conversation calls for another read. */
  follows?: (conversation: string) => boolean;
  /** How long after a read to make the next, if at all. */
  againAfterMs?: (data: Data) => number | false;
  gapMs?: number;
};

/** Reads anew when `inputs` change. What was read stays through a passing fault, and the read is tried again. */
export function useRead<Data>(
  read: (signal: AbortSignal, before?: Data) => Promise<Data>,
  inputs: unknown[],
  { follows, againAfterMs, gapMs = 120 }: Options<Data> = {},
) {
  const [, redraw] = useState({});
  const latest = useRef({ read, follows });
  latest.current = { read, follows };
  const run = useMemo(() => {
    const stop = new AbortController();
    const result: { data?: Data; error?: unknown } = {};
    let timer = 0;
    const refresh = paced(gapMs, async () => {
      if (stop.signal.aborted) return;
      let wait: number | false | undefined;
      try {
        [result.data, result.error] = [await latest.current.read(stop.signal, result.data), undefined];
        wait = againAfterMs?.(result.data);
      } catch (error) {
        const status = (error as { status?: number }).status ?? 0;
        [result.error, wait] = [error, (status === 0 || status >= 500) && RETRY_MS];
      }
      clearTimeout(timer);
      if (wait) timer = setTimeout(refresh, wait);
      if (!stop.signal.aborted) redraw({});
    });
    return { stop, result, refresh };
  }, inputs);
  useEffect(() => {
    run.refresh();
    const unsubscribe = onChange(
      (id) => latest.current.follows && (!id || latest.current.follows(id)) && run.refresh(),
    );
    return () => {
      unsubscribe();
      run.stop.abort();
    };
  }, [run]);
  return { ...run.result, refresh: run.refresh };
}
