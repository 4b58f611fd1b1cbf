import { batch, computed, effect, signal } from "@preact/signals";
import { save } from "../shared/files";
import { Store } from "../shared/store";
import type { Api } from "./api";
import { fill, type Labels } from "./labels";
import { spoken } from "./rows";
import { Session } from "./session";
import type { Connection, Item, Outgoing, Presence, Settings, Transcript } from "./types";

const NOBODY: Presence = { typing: false, handoff: "agent", signed_in: false, closed: false };
const ANNOUNCEMENT_KEPT_MS = 10_000;
/** History arrives as a burst of steps, which needs one listing. */
const LIST_DELAY_MS = 100;
const FILES_MAX = 10;

/** What is on the screen, and what the visitor can do with it. */
export class Chat {
  readonly session: Session;
  readonly open = signal(false);
  readonly earlier = signal<Transcript["earlier"]>([]);
  readonly items = signal<Item[]>([]);
  readonly presence = signal(NOBODY);
  readonly pending = signal<Outgoing[]>([]);
  readonly connection = signal<Connection>("connected");
  readonly problem = signal("");
  readonly announcements = signal<{ words: string }[]>([]);
  /** What the terminal has left to download. */
  readonly outputs = signal<string[]>([]);
  /** Rises when the list should go to its end. */
  readonly jumps = signal(0);
  #glimpsed = signal<Item[]>([]);
  #seenAt = signal(0);
  #hidden = signal(document.hidden);
  #tab: Store<{ open: boolean }>;
  /** Rises with each change, so that a late list of outputs is dropped. */
  #round = 0;

  #all = computed(() => [...this.earlier.value.flatMap(({ items }) => items), ...this.items.value]);
  readonly unread = computed(() => {
    const isNews = ({ type, at }: Item) => (type === "reply" || type === "card") && at > this.#seenAt.value;
    return Math.max(...[this.#all, this.#glimpsed].map((items) => items.value.filter(isNews).length));
  });

  constructor(
    readonly settings: Settings,
    readonly labels: Labels,
    readonly language: string,
    api: Api,
  ) {
    const name = `prusik:${settings.workspace}`;
    this.#tab = new Store("sessionStorage", `${name}:tab`);
    this.session = new Session(api, name, {
      reset: (earlier) => batch(() => this.#reset(earlier)),
      item: (item, live) => this.#add(item, live),
      presence: (presence) => this.#present(presence),
      glimpsed: (items) => {
        this.#recallSeen();
        this.#glimpsed.value = items;
      },
      outbox: (messages) => this.#showPending(messages),
      connection: (connection) => (this.connection.value = connection),
      fileRefused: (cause) => (this.problem.value = cause === "quota" ? labels.noFiles : this.#tooLarge),
    });
    document.addEventListener("visibilitychange", () => (this.#hidden.value = document.hidden));
  }

  get wasOpen(): boolean {
    return Boolean(this.#tab.get().open);
  }

  get #tooLarge() {
    return fill(this.labels.tooLarge, this.settings.fileBytesMax / 2 ** 20);
  }

  /** For once the site has had its chance to say who is signed in. */
  begin(): void {
    this.#recallSeen();
    this.open.subscribe((open) => this.session.watch(open));
    effect(() => {
      const newestAt = this.#all.value.at(-1)?.at ?? 0;
      if (this.open.value && !this.#hidden.value) this.#markSeen(newestAt);
    });
    this.session.resume();
  }

  setOpen(open: boolean): void {
    if (open) this.#tab.set({ open });
    else this.#tab.clear();
    this.open.value = open;
  }

  attach(chosen: File[]): void {
    const { labels, session } = this;
    // A photo is shrunk before it is sent.
    const fits = (file: File) => file.size <= this.settings.fileBytesMax || file.type.startsWith("image/");
    const files = [...session.drafts.shown.value.files, ...chosen.filter((file) => file.size > 0 && fits(file))];
    session.drafts.set({ files: files.slice(0, FILES_MAX) });
    this.problem.value = [
      chosen.some((file) => file.size === 0) ? labels.emptyFile : "",
      chosen.every(fits) ? "" : this.#tooLarge,
      files.length > FILES_MAX ? fill(labels.manyFiles, FILES_MAX) : "",
    ]
      .filter(Boolean)
      .join(" ");
  }

  /** Each file is a message. The text goes with the last, so that the agent reads it with all of them in sight. */
  submit(): void {
    const [{ drafts, outbox }, { messageCharsMax }] = [this.session, this.settings];
    // Half of a surrogate pair is not valid in the JSON that the server reads.
    const text = drafts.shown.value.text.trim().replace(/\p{Surrogate}/gu, "\ufffd");
    const tooLong = [...text].length > messageCharsMax;
    this.problem.value = tooLong ? fill(this.labels.tooLong, messageCharsMax) : "";
    if (tooLong) return;
    const { files } = drafts.take();
    for (const file of files.slice(0, -1)) outbox.add({ text: "", file });
    if (text || files.length > 0) outbox.add({ text, file: files.at(-1) });
    this.jumps.value++;
  }

  download(wanted: { path: string } | { id: string }, name: string): void {
    this.attempt(this.session.readFile(wanted).then((blob) => save(blob, name)));
  }

  attempt(work: Promise<void>): void {
    work.catch(() => (this.problem.value = this.labels.trouble));
  }

  #reset(earlier: Transcript["earlier"]) {
    this.#recallSeen();
    this.earlier.value = earlier;
    this.items.value = this.#glimpsed.value = this.announcements.value = [];
    this.#present(NOBODY);
    this.jumps.value++;
  }

  #add(item: Item, live: boolean) {
    this.#recallSeen();
    this.items.value = [...this.items.value, item];
    if (item.type === "step") this.#listOutputs();
    if (live) this.#announce(spoken(this.items.value, this));
  }

  #present(presence: Presence) {
    if (!presence.signed_in) {
      this.#round++;
      this.outputs.value = [];
    } else if (!this.presence.value.signed_in && this.settings.terminal) {
      this.#listOutputs();
    }
    this.presence.value = presence;
  }

  #listOutputs() {
    const round = ++this.#round;
    setTimeout(async () => {
      // What is shown stays through a passing fault.
      const paths = round === this.#round && (await this.session.listFiles().catch(() => undefined));
      if (paths && round === this.#round) this.outputs.value = paths;
    }, LIST_DELAY_MS);
  }

  #showPending(messages: Outgoing[]) {
    const troubled = (all: Outgoing[]) => all.filter(({ state }) => state === "late" || state === "refused").length;
    if (troubled(messages) > troubled(this.pending.value)) this.#announce(this.labels.notSent);
    this.pending.value = messages.map((message) => ({ ...message }));
  }

  /** Another tab may have shown more. */
  #recallSeen() {
    this.#seenAt.value = this.session.identity.saved.get().seenAt ?? 0;
  }

  #markSeen(newestAt: number) {
    const { saved } = this.session.identity;
    const { key, seenAt = 0 } = saved.get();
    if (key && newestAt > seenAt) saved.set({ seenAt: newestAt });
    this.#recallSeen();
  }

  #announce(words: string) {
    if (!words) return;
    const [line, lines] = [{ words }, this.announcements];
    lines.value = [...lines.value, line];
    setTimeout(() => (lines.value = lines.value.filter((other) => other !== line)), ANNOUNCEMENT_KEPT_MS);
  }
}
