import type { Schema } from "../../shared/types";
import { get } from "../core/api";
import { useRead } from "../core/live";

export type Status = Schema<"VersionStatus">;

const GAP_MS = 2000;

/** What is live and preview. It asks again and again, since a push changes no conversation. */
export const useStatus = () => useRead((signal) => get("/versions", { signal }), [], { againAfterMs: () => GAP_MS });
