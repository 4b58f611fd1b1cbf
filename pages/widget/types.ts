import type { Answer } from "../shared/types";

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
}

export type Transcript = Answer<"get", "/chat/messages">;
export type Item = Transcript["items"][number];
export type ItemOf<Type extends Item["type"]> = Extract<Item, { type: Type }>;
export type Presence = Transcript["presence"];

/** What is in the composer. */
export interface Draft {
  text: string;
  files: File[];
}

export interface Message {
  text: string;
  choice?: string;
  file?: File;
}

/** A message that the transcript does not hold yet. A `late` one is still being tried; a `refused` one is not. */
export interface Outgoing extends Message {
  id: string;
  state: "sending" | "late" | "accepted" | "refused";
  /** Known before the file is back from storage. */
  fileName?: string;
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
  reset(earlier: Transcript["earlier"]): void;
  /** `live` is false for history. */
  item(item: Item, live: boolean): void;
  presence(presence: Presence): void;
  /** What a hidden tab found when it looked. */
  glimpsed(items: Item[]): void;
  outbox(messages: Outgoing[]): void;
  connection(connection: Connection): void;
  fileRefused(cause: "quota" | "size"): void;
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
  }
}
