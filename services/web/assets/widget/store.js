/**
 * A record in the browser's storage. Where storage is blocked or full, it lasts as long as the page.
 * @template {object} Value
 */
export class Store {
  /** @type {Partial<Value>} */
  #value = {};
  #blocked = false;
  #area;

  /**
   * @param {"localStorage" | "sessionStorage"} area
   * @param {string} name
   */
  constructor(area, name) {
    this.#area = area;
    this.name = name;
  }

  /** Reads afresh each time, since other tabs write too. */
  get() {
    this.#attempt((storage) => {
      const text = storage.getItem(this.name);
      this.#value = {};
      if (text) this.#value = { ...JSON.parse(text) };
    });
    return this.#value;
  }

  /** @param {Partial<Value>} changes */
  set(changes) {
    this.#value = { ...this.get(), ...changes };
    this.#attempt((storage) => storage.setItem(this.name, JSON.stringify(this.#value)));
  }

  clear() {
    this.#value = {};
    // Even full storage lets go of a record, and a key must not outlive its sign-out.
    this.#blocked = false;
    this.#attempt((storage) => storage.removeItem(this.name));
  }

  /** @param {(storage: Storage) => void} action */
  #attempt(action) {
    try {
      if (!this.#blocked) action(window[this.#area]);
    } catch (error) {
      // A damaged record is simply written over.
      this.#blocked = !(error instanceof SyntaxError);
    }
  }
}
