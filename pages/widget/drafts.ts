import { signal } from "@preact/signals";
import { newId } from "../shared/ids";
import { Store } from "../shared/store";
import { Shelf } from "./shelf";
import type { Draft } from "./types";

const EMPTY: Draft = { text: "", files: [] };

const holdsSome = ({ text, files }: Draft) => text !== "" || files.length > 0;

/** What the visitor has typed or attached and not sent. It outlasts a reload, and shows only to its own subject. */
export class Drafts {
  readonly shown = signal(EMPTY);
  /** The draft of a subject who may be back. */
  aside?: { subject: string; draft: Draft };
  #subject?: string;
  #store: Store<{ subject: string; text: string; files: string[] }>;
  #shelf: Shelf;
  #shelved = new Map<File, string>();

  constructor(name: string) {
    this.#store = new Store("sessionStorage", name);
    this.#shelf = new Shelf(name);
    const { subject, text = "", files = [] } = this.#store.get();
    if (subject) this.aside = { subject, draft: { text, files: [] } };
    else this.shown.value = { text, files: [] };
    if (files.length > 0) this.#restore(subject, files);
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

  keepFor(current: string | undefined): void {
    this.#subject = current;
    const own = { subject: current, draft: this.shown.value };
    const { subject, draft } = holdsSome(own.draft) ? own : (this.aside ?? own);
    for (const [file, id] of this.#shelved) {
      if (!draft.files.includes(file) && this.#shelved.delete(file)) this.#shelf.remove(id);
    }
    for (const file of draft.files.filter((file) => !this.#shelved.has(file))) {
      const id = newId();
      this.#shelved.set(file, id);
      this.#shelf.put(id, file);
    }
    if (holdsSome(draft)) this.#store.set({ subject, text: draft.text, files: [...this.#shelved.values()] });
    else this.#store.clear();
  }

  async #restore(subject: string | undefined, ids: string[]) {
    const files: File[] = [];
    for (const id of ids) {
      const file = await this.#shelf.take(id);
      if (file) files.push(file);
    }
    for (const id of ids) this.#shelf.remove(id);
    if (!subject || subject === this.#subject) this.put({ text: "", files });
    else if (this.aside?.subject === subject) this.aside.draft.files.push(...files);
    this.keepFor(this.#subject);
  }
}
