import { clear, createStore, del, entries, get, set, type UseStore } from "idb-keyval";

/** A tab that was closed leaves its files behind. */
const KEPT_MS = 24 * 60 * 60 * 1000;

type Shelved = { file: File; at: number };

/** Files that are not sent yet, kept through a page change. Where storage is blocked, they last as long as the page. */
export class Shelf {
  #store?: UseStore;

  constructor(private name: string) {}

  put(id: string, file: File) {
    return this.#attempt(async (store) => {
      await set(id, { file, at: Date.now() }, store);
      for (const [old, { at }] of await entries<string, Shelved>(store)) {
        if (Date.now() - at > KEPT_MS) await del(old, store);
      }
    });
  }

  async take(id: string): Promise<File | undefined> {
    return (await this.#attempt((store) => get<Shelved>(id, store)))?.file;
  }

  remove(id: string) {
    return this.#attempt((store) => del(id, store));
  }

  clear() {
    return this.#attempt(clear);
  }

  async #attempt<Value>(action: (store: UseStore) => Promise<Value>): Promise<Value | undefined> {
    try {
      this.#store ??= createStore(this.name, "files");
      return await action(this.#store);
    } catch {}
  }
}
