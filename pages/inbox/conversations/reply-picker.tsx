// Choosing a saved reply.
import { useState } from "preact/hooks";
import { get } from "../core/api";
import { closeDialog, DialogButtons } from "../core/dialogs";
import { t } from "../core/language";
import { useRead } from "../core/live";
import { Problem } from "../core/parts";
import { addToDraft } from "./drafts";

const folded = (text: string) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

export function ReplyPicker({ id }: { id: string }) {
  const { data, error } = useRead((signal) => get("/replies", { signal }), []);
  const [typed, setTyped] = useState("");
  const choose = (text: string) => {
    addToDraft(id, "reply", text);
    closeDialog();
  };
  return (
    <div class="stack">
      <input
        type="search"
        aria-label={t("Search")}
        placeholder={t("Search")}
        onInput={(event) => setTyped(folded(event.currentTarget.value))}
      />
      <Problem error={error} />
      {data?.length === 0 && (
        <p class="quiet">{t("There are none yet. A supervisor adds them under Saved replies.")}</p>
      )}
      {data
        ?.filter(({ title, text }) => folded(`${title} ${text}`).includes(typed))
        .map(({ id, title, text }) => (
          <button key={id} type="button" class="choice" onClick={() => choose(text)}>
            <strong dir="auto">{title}</strong>
            <bdi class="preview">{text}</bdi>
          </button>
        ))}
      <DialogButtons />
    </div>
  );
}
