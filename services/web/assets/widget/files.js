/** @import { Labels } from "./labels.js" */
/** @import { FileSource } from "./types.js" */
import { button, element, fileChip } from "./dom.js";
import { fill } from "./labels.js";

/** History arrives as a burst of steps, which needs one listing. */
const LIST_DELAY_MS = 100;
const BLOB_KEPT_MS = 60_000;

/** What the terminal has left for the visitor to download. */
export class Downloads {
  node = element("div", { class: "downloads", role: "group", hidden: "" });
  /** Rises with each change, so that a late answer is dropped. */
  #round = 0;
  #labels;
  #source;
  #failed;

  /**
   * @param {Labels} labels
   * @param {FileSource} source
   * @param {() => void} failed
   */
  constructor(labels, source, failed) {
    this.#labels = labels;
    this.#source = source;
    this.#failed = failed;
    this.node.setAttribute("aria-label", labels.files);
  }

  clear() {
    this.#round++;
    this.#show([]);
  }

  refresh() {
    const round = ++this.#round;
    setTimeout(async () => {
      // What is shown stays through a passing fault.
      const files = round === this.#round && (await this.#source.listFiles().catch(() => undefined));
      if (files && round === this.#round) this.#show(files);
    }, LIST_DELAY_MS);
  }

  /** @param {{ path: string }[]} files */
  #show(files) {
    const buttons = files.map(({ path }) => {
      const offer = button("", fileChip(path), () => this.#save(path).catch(this.#failed));
      offer.setAttribute("aria-label", fill(this.#labels.download, path));
      return offer;
    });
    this.node.replaceChildren(...buttons);
    this.node.hidden = files.length === 0;
  }

  /** @param {string} path */
  async #save(path) {
    const href = URL.createObjectURL(await this.#source.readFile(path));
    element("a", { href, download: path.slice(path.lastIndexOf("/") + 1) }).click();
    setTimeout(() => URL.revokeObjectURL(href), BLOB_KEPT_MS);
  }
}
