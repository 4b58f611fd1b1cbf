import { signal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { cause } from "./engine-words";

const TOAST_MS = 7000;

const shown = signal<{ content: ComponentChildren; tone: string } | undefined>(undefined);
let timer = 0;

export function toast(content: ComponentChildren, tone = ""): void {
  shown.value = { content, tone };
  clearTimeout(timer);
  timer = setTimeout(() => {
    shown.value = undefined;
  }, TOAST_MS);
}

// On a phone, a call to a conversation would cover the heading of the one that it opened.
addEventListener("hashchange", () => {
  if (!shown.value?.tone) shown.value = undefined;
});

export function complain(error: unknown): void {
  if (cause(error)) toast(cause(error), "bad");
}

export const Toasts = () => (
  <div class="toasts" role="status">
    {shown.value && <div class={`toast ${shown.value.tone}`}>{shown.value.content}</div>}
  </div>
);
