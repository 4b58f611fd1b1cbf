import { Store } from "../../shared/store";
import type { Schema } from "../../shared/types";

export type Session = Schema<"Session">;
export type Role = Schema<"Role">;

const ROLES: Role[] = ["agent", "supervisor", "developer"];

/** Who is signed in. It is filled before any page opens. */
export const session = {} as Session;

export const may = (least: Role): boolean => ROLES.indexOf(session.role) >= ROLES.indexOf(least);

const prefix = () => `prusik ${JSON.stringify(session.name)} `;

/** Something that this browser keeps for the person who is signed in, until they sign out. */
export const kept = <Value extends object>(name: string) => new Store<Value>("localStorage", prefix() + name);

export function forgetKept(): void {
  for (const name of Object.keys(localStorage)) if (name.startsWith(prefix())) localStorage.removeItem(name);
}
