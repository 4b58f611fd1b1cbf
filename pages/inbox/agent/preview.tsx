// Talking to the preview version as a visitor, with the thread as staff see it.
import { useRef } from "preact/hooks";
import { newId } from "../../shared/ids";
import { ThreadPane, useThread } from "../conversations/thread";
import { get, post } from "../core/api";
import { t } from "../core/language";
import { tellChange, useRead } from "../core/live";
import { Button, Empty, Field, Form, Page, Problem, Submit } from "../core/parts";
import { may } from "../core/session";
import { useStatus } from "./status";

const MESSAGE_CHARS_MAX = 8000;

type Say = (text: string, choice?: string) => Promise<void>;

export function Preview() {
  const version = useStatus().data?.preview;
  const [text, phone] = [useRef<HTMLInputElement>(null), useRef<HTMLInputElement>(null)];
  const { data, error, refresh } = useRead((signal) => get("/preview/transcript", { signal }), [], {
    follows: () => true,
    gapMs: 500,
  });
  const id = data?.conversation;
  const say: Say = async (text, choice) => {
    await post("/preview/messages", { id: newId(), text, choice, phone: phone.current?.value || undefined });
    tellChange();
  };
  const send = async ({ message }: Record<string, string>) => {
    await say(message);
    if (text.current?.value === message) text.current.value = "";
  };
  const lead = version
    ? t("You are talking to version {version}. Its tools run for real, with the test secrets where those are set.", {
        version,
      })
    : "";
  return (
    <Page
      title={t("Preview")}
      lead={lead}
      aside={<Button work={() => post("/preview/new", undefined).then(refresh)}>{t("Start over")}</Button>}
    >
      <Problem error={error} />
      <section class="panel stack">
        {id ? (
          <Rehearsal key={id} id={id} say={say} />
        ) : (
          <div class="rehearsal">
            <Empty icon="eye" title={t("Write as a visitor would")}>
              {t("Nothing here is sent to anyone, or counted.")}
            </Empty>
          </div>
        )}
        <Form class="form" submit={send} foot={<Submit>{t("Send")}</Submit>}>
          <Field label={t("Your message")}>
            <input ref={text} name="message" required maxLength={MESSAGE_CHARS_MAX} autocomplete="off" dir="auto" />
          </Field>
          {may("developer") && (
            <Field label={t("As phone number (optional)")}>
              <input ref={phone} type="tel" autocomplete="off" />
            </Field>
          )}
        </Form>
      </section>
    </Page>
  );
}

function Rehearsal({ id, say }: { id: string; say: Say }) {
  const reading = useThread(id);
  const own = reading.data?.state.approvals.filter(({ by }) => by === "visitor");
  return (
    <>
      <div class="rehearsal">
        {reading.data && <ThreadPane thread={reading.data} reading={reading} href={`#/all/${id}`} />}
      </div>
      <div class="buttons wrapping">
        {own?.map(({ id, card }) => (
          <Button key={id} work={() => say(card.approve, `approve:${id}`)}>{`${card.approve}: ${card.summary}`}</Button>
        ))}
      </div>
    </>
  );
}
