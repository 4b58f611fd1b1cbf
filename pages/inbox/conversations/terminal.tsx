// The terminal in a thread: groups of steps, and the files to download.
import { conversationUrl, get, query } from "../core/api";
import { kilobytes } from "../core/format";
import { Icon } from "../core/icons";
import { count, t } from "../core/language";
import { useRead } from "../core/live";
import { Tag } from "../core/parts";
import type { Entry, EntryOf } from "./entry-types";

export const isStep = (entry?: Entry): entry is EntryOf<"tool"> => entry?.type === "tool" && entry.tool === "terminal";

/** Counts the steps with which `following` starts. */
export function StepsHeader({ following }: { following: Entry[] }) {
  const end = following.findIndex((entry) => !isStep(entry));
  const steps = end < 0 ? following : following.slice(0, end);
  const n = steps.filter((step) => step.safeguard?.safeguard === "command_block").length;
  return (
    <div class="entry">
      <p class="step-count">
        {count(steps.length, "{n} step", "{n} steps")}{" "}
        {n > 0 && <Tag tone="bad">{t("{n} blocked by a safeguard", { n })}</Tag>}
      </p>
    </div>
  );
}

/** The subject's output folder. `ended` is the last command that has ended. */
export function OutputFiles({ id, ended }: { id: string; ended?: number }) {
  const files = useRead((signal) => get("/conversations/{id}/files", { id, signal }), [id, ended]).data?.files;
  return files?.length ? (
    <div class="downloads" role="group" aria-label={t("Output files")}>
      {files.map(({ path, bytes }) => (
        <a
          key={path}
          href={conversationUrl(id, `download${query({ path })}`)}
          download={path.slice(path.lastIndexOf("/") + 1)}
        >
          <Icon name="file" />
          <bdi>{path}</bdi> · {kilobytes(bytes)}
        </a>
      ))}
    </div>
  ) : null;
}
