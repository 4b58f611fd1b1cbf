import type { Schema } from "../../shared/types";
import type { EntryOf } from "../conversations/entry-types";
import { get, post } from "../core/api";
import { closeDialog, DialogButtons, showDialog } from "../core/dialogs";
import { t } from "../core/language";
import { useRead } from "../core/live";
import { toast } from "../core/notices";
import { Field, Form, Words } from "../core/parts";
import { may, session } from "../core/session";

const NOTE_CHARS_MAX = 2000;
/** The fixed lines that a turn can end in. The others are not the agent's doing. */
const TURN_LINES: Schema<"Line">[] = [
  "fallback",
  "handoff",
  "handoff_closed",
  "write_done",
  "write_failed",
  "one_failed",
  "write_error",
  "write_unknown",
];

/** Nothing for a reply that cannot be flagged. */
export function flagButton(entry: EntryOf<"reply">, id: string) {
  if (entry.author.type !== "agent" && !(entry.line && TURN_LINES.includes(entry.line))) return undefined;
  return (
    <button
      type="button"
      class="flag"
      onClick={() => showDialog(t("Flag a reply"), <FlagForm id={id} entry={entry} />)}
    >
      {t("Flag")}
    </button>
  );
}

function FlagForm({ id, entry: { seq, text } }: { id: string; entry: EntryOf<"reply"> }) {
  const { data: flags, refresh } = useRead((signal) => get("/flags", { signal }), []);
  const earlier = flags?.find((flag) => flag.conversation === id && flag.seq === seq);
  const mayFlag = !earlier || earlier.by.name === session.name || may("supervisor");
  const save = async ({ note }: Record<string, string>) => {
    await post("/conversations/{id}/flags", { seq, note, replaces: earlier?.note }, { id }).finally(refresh);
    closeDialog();
    toast(t("Flagged. From now on it is one of the cases under Flags."));
  };
  const action = earlier ? "Replace the flag" : "Flag this reply";
  return (
    <Form submit={save} foot={<DialogButtons action={mayFlag ? t(action) : undefined} />}>
      <div class="exhibit">
        <Words>{text}</Words>
      </div>
      {earlier && (
        <div class="rebuilding">
          <strong>{t("{name} has flagged this already:", earlier.by)}</strong>
          <Words>{earlier.note}</Words>
        </div>
      )}
      {mayFlag && (
        <Field label={t("What should have happened?")}>
          <textarea name="note" required rows={3} maxLength={NOTE_CHARS_MAX} dir="auto" autofocus />
        </Field>
      )}
    </Form>
  );
}
