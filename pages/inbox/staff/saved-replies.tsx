import type { Schema } from "../../shared/types";
import { get, post, remove } from "../core/api";
import { closeDialog, confirm, DialogButtons, showDialog } from "../core/dialogs";
import { t } from "../core/language";
import { useRead } from "../core/live";
import { Button, Empty, Field, Form, Page, Problem, Words } from "../core/parts";

type Reply = Schema<"SavedReply">;

const TITLE_CHARS_MAX = 80;
const TEXT_CHARS_MAX = 8000;

function Editor({ reply }: { reply?: Reply }) {
  const save = async ({ title, text }: Record<string, string>) => {
    await post("/replies", { title, text, replaces: reply?.text });
    closeDialog();
  };
  return (
    <Form
      submit={save}
      known={{ 409: "A colleague has saved another text under this title. Close this, and look at theirs." }}
      foot={<DialogButtons action={t("Save")} />}
    >
      <Field label={t("Title")}>
        <input
          name="title"
          required
          maxLength={TITLE_CHARS_MAX}
          defaultValue={reply?.title}
          readOnly={Boolean(reply)}
          dir="auto"
        />
      </Field>
      <Field label={t("Text")}>
        <textarea name="text" required rows={6} maxLength={TEXT_CHARS_MAX} defaultValue={reply?.text} dir="auto" />
      </Field>
    </Form>
  );
}

export function SavedReplies() {
  const { data, error, refresh } = useRead((signal) => get("/replies", { signal }), []);
  const edit = (reply?: Reply) => showDialog(t("Saved reply"), <Editor reply={reply} />).then(refresh);
  const drop = async ({ id, title }: Reply) =>
    (await confirm(t("Remove {name}?", { name: title }), t("It goes for all staff."), t("Remove"))) &&
    remove("/replies/{id}", id).finally(refresh);
  return (
    <Page
      title={t("Saved replies")}
      lead={t("All staff can put these into a reply, and change them there before sending.")}
      aside={
        <Button kind="primary" work={() => edit()}>
          {t("Add a reply")}
        </Button>
      }
    >
      <Problem error={error} />
      {data?.length === 0 && (
        <Empty icon="note" title={t("No saved replies yet")}>
          {t("Save what you often write, such as opening hours or directions.")}
        </Empty>
      )}
      {data?.map((reply) => (
        <article key={reply.id} class="panel finding" aria-label={reply.title}>
          <h3 dir="auto">{reply.title}</h3>
          <Words>{reply.text}</Words>
          <div class="buttons">
            <Button work={() => edit(reply)}>{t("Edit")}</Button>
            <Button kind="plain" work={() => drop(reply)}>
              {t("Remove")}
            </Button>
          </div>
        </article>
      ))}
    </Page>
  );
}
