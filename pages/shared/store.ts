/** A record in the browser's storage. Where storage is blocked or full, it lasts as long as the page. */
export class Store<Value extends object> {
  #value: Partial<Value> = {};
  #blocked = false;

  constructor(
    private area: "localStorage" | "sessionStorage",
    readonly name: string,
  ) {}

  /** Reads afresh each time, since other tabs write too. */
  get(): Partial<Value> {
    this.#attempt((storage) => {
      const text = storage.getItem(this.name);
      this.#value = {};
      if (text) this.#value = { ...JSON.parse(text) };
    });
    return this.#value;
  }

  /** A field that is set to `undefined` is dropped. */
  set(changes: Partial<Value>): void {
    this.#value = { ...this.get(), ...changes };
    this.#attempt((storage) => storage.setItem(this.name, JSON.stringify(this.#value)));
  }

  clear(): void {
    this.#value = {};
    // Even full storage lets go of a record, and a key must not outlive its sign-out.
    this.#blocked = false;
    this.#attempt((storage) => storage.removeItem(this.name));
  }

  #attempt(action: (storage: Storage) => void): void {
    try {
      if (!this.#blocked) action(window[this.area]);
    } catch (error) {
      // A damaged record is simply written over.
      this.#blocked = !(error instanceof SyntaxError);
    }
  }
}
