// One tab holds the event stream and tells the others, since a browser allows an origin only six connections.
import { API, get } from "../core/api.js";

const RETRY_MS = 2000;
/** The server shows that it is alive every 15 seconds. */
const SILENCE_MS_MAX = 40_000;

/** @typedef {{ connected: boolean, conversation?: string }} News With no conversation, any may have changed. */

/** @param {(news: News) => void} hear */
export function follow(hear) {
  const tabs = new BroadcastChannel("prusik-inbox");
  tabs.onmessage = (message) => hear(message.data);
  const tell = (/** @type {News} */ news) => {
    tabs.postMessage(news);
    hear(news);
  };
  navigator.locks.request("prusik-inbox", async () => {
    for (;;) {
      await listen(tell);
      tell({ connected: false });
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      // A stream cannot say why it failed. This finds out whether the session has ended.
      await get("/session").catch(() => undefined);
    }
  });
}

/** Resolves when the stream breaks. @param {(news: News) => void} tell */
function listen(tell) {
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
