/** @import { Labels } from "./labels.js" */
/** @import { Draft, Settings } from "./types.js" */
import { element, fileChip, iconButton } from "./dom.js";
import { fill } from "./labels.js";

/** Where the visitor writes, and attaches a file. */
export class Composer {
  /** @type {File | undefined} */
  #file;
  #attached = element("div", { class: "attached" });
  #problem = element("p", { class: "problem", role: "alert" });
  #input;
  #settings;
  #labels;
  #send;

  /**
   * @param {Settings} settings
   * @param {Labels} labels
   * @param {(draft: Draft) => void} send
   */
  constructor(settings, labels, send) {
    this.#settings = settings;
    this.#labels = labels;
    this.#send = send;
    const words = { "aria-label": labels.message, placeholder: labels.placeholder };
    this.#input = element("textarea", { ...words, rows: "1", dir: "auto", enterkeyhint: "send" });
    const picker = element("input", { type: "file", hidden: "" });
    const submit = iconButton("send", labels.send, () => this.#submit());
    submit.classList.add("send");
    const attach = iconButton("clip", labels.attach, () => picker.click());
    const field = element("div", { class: "field" }, attach, this.#input, submit, picker);
    this.node = element("div", { class: "composer" }, this.#problem, this.#attached, field);

    picker.addEventListener("change", () => {
      this.attach(picker.files);
      picker.value = "";
    });
    this.#input.addEventListener("input", () => this.#refresh());
    this.#input.addEventListener("paste", (event) => {
      // Office programs copy text together with a picture of it.
      if (!event.clipboardData?.getData("text/plain")) this.attach(event.clipboardData?.files);
    });
    this.#input.addEventListener("keydown", (event) => {
      // Safari marks the Enter that ends a composition only by this key code.
      if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
      event.preventDefault();
      this.#submit();
    });
  }

  focus() {
    this.#input.focus();
  }

  /** @param {string} problem */
  complain(problem) {
    this.#problem.textContent = problem;
  }

  /** @param {FileList | null | undefined} files */
  attach(files) {
    if (!files?.length) return;
    const [file, labels, { fileBytesMax }] = [files[0], this.#labels, this.#settings];
    if (files.length > 1) return this.complain(labels.oneFile);
    if (file.size === 0) return this.complain(labels.emptyFile);
    if (file.size > fileBytesMax) return this.complain(fill(labels.tooLarge, fileBytesMax / 2 ** 20));
    this.#hold(file);
    this.focus();
  }

  /** Empties it, and gives what it held. */
  take() {
    const draft = { text: this.#input.value, file: this.#file };
    this.#input.value = "";
    this.#hold();
    return draft;
  }

  /** @param {Draft} draft Joins what is there. */
  put({ text, file }) {
    this.#input.value = [this.#input.value, text].filter(Boolean).join("\n");
    this.#hold(file ?? this.#file);
  }

  /** @param {File} [file] */
  #hold(file) {
    const detach = () => {
      this.#hold();
      this.focus();
    };
    this.#file = file;
    this.#attached.replaceChildren(
      ...(file ? [fileChip(file.name), iconButton("close", this.#labels.detach, detach)] : []),
    );
    this.#refresh();
  }

  #submit() {
    const [text, file, { messageCharsMax }] = [this.#input.value.trim(), this.#file, this.#settings];
    if ([...text].length > messageCharsMax) return this.complain(fill(this.#labels.tooLong, messageCharsMax));
    this.take();
    this.focus();
    // Half of a surrogate pair is not valid in the JSON that the server reads.
    if (text || file) this.#send({ text: text.replace(/\p{Surrogate}/gu, "\ufffd"), file });
  }

  #refresh() {
    this.complain("");
    this.node.classList.toggle("ready", Boolean(this.#input.value.trim() || this.#file));
    this.#input.style.height = "auto";
    // A closed chat has no height to measure.
    if (this.#input.scrollHeight) this.#input.style.height = `${this.#input.scrollHeight}px`;
  }
}
