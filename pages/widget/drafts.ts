import { signal } from "@preact/signals";
import { Store } from "../shared/store";
import type { Draft } from "./types";

const EMPTY: Draft = { text: "", files: [] };

/** What the visitor has typed and not sent. Its text outlasts a reload, and shows only to the subject who typed it. */
export class Drafts {
  readonly shown = signal(EMPTY);
  /** The draft of a subject who may be back. */
  aside?: { subject: string; draft: Draft };
  #subject?: string;
  #store: Store<{ subject: string; text: string }>;

  constructor(name: string) {
    this.#store = new Store("sessionStorage", name);
    const { subject, text = "" } = this.#store.get();
    if (subject) this.aside = { subject, draft: { text, files: [] } };
    else this.shown.value = { text, files: [] };
  }

  set(changes: Partial<Draft>): void {
    this.shown.value = { ...this.shown.value, ...changes };
    this.keepFor(this.#subject);
  }

  /** Empties the composer, and gives what it held. */
  take(): Draft {
    const draft = this.shown.value;
    this.set(EMPTY);
    return draft;
  }

  /** Joins what is there. */
  put(draft: Draft): void {
    const { text, files } = this.shown.value;
    this.set({ text: [text, draft.text].filter(Boolean).join("\n"), files: [...files, ...draft.files] });
  }

  keepFor(subject: string | undefined): void {
    this.#subject = subject;
    const [{ text }, { aside }] = [this.shown.value, this];
    if (text) this.#store.set({ subject, text });
    else if (aside?.draft.text) this.#store.set({ subject: aside.subject, text: aside.draft.text });
    else this.#store.clear();
  }
}
