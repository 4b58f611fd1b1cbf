// One tab holds the event stream and tells the others, since a browser allows an origin only six connections.
import { signal } from "@preact/signals";
import { API, get } from "../core/api";
import { sleep, tellChange } from "../core/live";

const RETRY_MS = 2000;
/** The server shows that it is alive every 15 seconds. */
const SILENCE_MS_MAX = 40_000;

type News = { connected: boolean; conversation?: string };

export const connected = signal(true);

function hear(news: News): void {
  connected.value = news.connected;
  if (news.connected) tellChange(news.conversation);
}

export function follow(): void {
  const tabs = new BroadcastChannel("prusik-inbox");
  tabs.onmessage = (message) => hear(message.data);
  const tell = (news: News) => {
    tabs.postMessage(news);
    hear(news);
  };
  navigator.locks.request("prusik-inbox", async () => {
    for (;;) {
      await listen(tell);
      tell({ connected: false });
      await sleep(RETRY_MS);
      // A stream cannot say why it failed. This finds out whether the session has ended.
      await get("/session").catch(() => undefined);
    }
  });
}

/** Resolves when the stream breaks. */
function listen(tell: (news: News) => void): Promise<unknown> {
  const source = new EventSource(`${API}/events`);
  return new Promise((resolve) => {
    let silence = setTimeout(resolve, SILENCE_MS_MAX);
    for (const name of ["alive", "changed"]) {
      source.addEventListener(name, (event) => {
        clearTimeout(silence);
        silence = setTimeout(resolve, SILENCE_MS_MAX);
        tell({ connected: true, ...JSON.parse(event.data) });
      });
    }
    source.onerror = resolve;
  }).finally(() => source.close());
}
