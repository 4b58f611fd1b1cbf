/** What the server puts into the script. */
export interface Settings {
  workspace: string;
  business: string;
  agent: string;
  language: string;
  accent: string | null;
  terminal: boolean;
  messageCharsMax: number;
  fileBytesMax: number;
  styles: string;
}

export type Speaker = "agent" | "engine" | "staff";
export type Settlement = "approved" | "denied" | "expired" | "voided";

export interface Card {
  approval: string;
  heading: string;
  summary: string;
  command?: string;
  fields: { label: string; value: string }[];
  code: string;
  footer: string;
  approve: string;
  deny: string;
}

export interface Step {
  command: string;
  outcome: "done" | "failed" | "unknown" | "blocked";
  reason: string | null;
}

/** The terminal's output folder. */
export interface FileSource {
  listFiles(): Promise<{ path: string }[]>;
  readFile(path: string): Promise<Blob>;
}

export type Item = { index: number; at: number } & (
  | { type: "visitor"; id: string | null; text: string; files: string[] }
  | { type: "reply"; from: Speaker; text: string; html: string }
  | ({ type: "card" } & Card)
  | ({ type: "step" } & Step)
  | { type: "settled"; approval: string; settlement: Settlement }
);

export interface Presence {
  typing: boolean;
  handoff: "agent" | "waiting" | "human";
  signed_in: boolean;
  closed: boolean;
}

export interface Draft {
  text: string;
  choice?: string;
  file?: File;
}

/** A message that the transcript does not hold yet. A `failed` one may be tried again; a `refused` one may not. */
export interface Outgoing extends Draft {
  id: string;
  state: "sending" | "accepted" | "failed" | "refused";
  /** Who wrote it, or "" for nobody. */
  subject?: string;
  /** It has only just been typed, with nothing ahead of it. */
  fresh: boolean;
}

export type Connection = "connected" | "reconnecting" | "forbidden";

/** What a request shows of who is asking. */
export interface Proof {
  key?: string;
  token?: string;
}

/** What outlasts the page. */
export interface Saved {
  key?: string;
  /** Whose token the key needs. */
  subject?: string;
  activeAt?: number;
  /** The time of the last item that the visitor has seen. */
  seenAt?: number;
}

/** How a session tells the screen what has happened. */
export interface Listener {
  reset(): void;
  /** `live` is false for history. */
  item(item: Item, live: boolean): void;
  presence(presence: Presence): void;
  outbox(messages: Outgoing[]): void;
  connection(connection: Connection): void;
  filesRefused(): void;
  takeDraft(): Draft;
  putDraft(draft: Draft): void;
}

/** Gives a visitor token, or nothing when nobody is signed in. */
export type GetToken = () => string | null | undefined | Promise<string | null | undefined>;

declare global {
  interface Window {
    prusikOptions?: { getToken?: GetToken };
    Prusik?: {
      open(): void;
      close(): void;
      signIn(getToken: GetToken): Promise<void>;
      signOut(): Promise<void>;
    };
    trustedTypes?: {
      createPolicy(name: string, rules: { createHTML(html: string): string }): { createHTML(html: string): string };
    };
  }
}
