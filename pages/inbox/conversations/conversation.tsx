// One conversation: its heading and actions, above its thread or its replay.
import { useEffect, useLayoutEffect } from "preact/hooks";
import { whereOf } from "../core/accounts";
import { get, Refusal } from "../core/api";
import { closeDialog, confirm, DialogButtons, inform, showDialog } from "../core/dialogs";
import { cause } from "../core/engine-words";
import { type Snapshot, visitorName } from "../core/format";
import { Icon } from "../core/icons";
import { t } from "../core/language";
import { useRead } from "../core/live";
import { Button, Empty, Field, Form, IconButton, Id, Options, Tag, useOnce } from "../core/parts";
import { useKeys } from "../core/place";
import { session } from "../core/session";
import { Replay } from "../replay/replay";
import { act } from "./actions";
import { Composer } from "./composer";
import { Contact } from "./contact";
import { Needs } from "./needs";
import { Avatar, optOut, standing } from "./summary";
import { ThreadPane, useThread } from "./thread";
import { markSeen } from "./unread";

export function Conversation({ id, listHref, replaying }: { id: string; listHref: string; replaying: boolean }) {
  const href = `${listHref}/${id}`;
  const reading = useThread(id);
  const { error } = reading;
  // What is on the screen stays through a passing fault.
  const thread = error instanceof Refusal && error.status === 404 ? undefined : reading.data;
  const state = thread?.state;
  const others = useRead(
    async (signal) =>
      state
        ? (await get("/conversations", { query: { contact: state.contact, env: state.env }, signal })).conversations
        : [],
    [state?.contact],
    { follows: (changed) => changed !== id && Boolean(state?.closed), gapMs: 1000 },
  ).data?.filter((other) => other.id !== id);
  const see = () => state && !document.hidden && !replaying && markSeen(state);
  useLayoutEffect(() => void see(), [state, replaying]);
  useEffect(() => {
    document.addEventListener("visibilitychange", see);
    return () => document.removeEventListener("visibilitychange", see);
  }, [state, replaying]);
  useKeys({
    p: () => location.assign(replaying ? href : `${href}/replay`),
    "Alt+KeyT": useOnce(() => state && act(state, "/conversations/{id}/takeover", undefined)),
    "Alt+KeyR": useOnce(() => state && act(state, "/conversations/{id}/release", undefined)),
  });
  const contact = thread && <Contact thread={thread} others={others ?? []} listHref={listHref} />;
  const open = state?.closed
    ? others?.find((other) => !other.closed && other.account_id === state.account_id)
    : undefined;
  return (
    <section class="conversation" aria-label={t("Conversation")}>
      <div class="conversation-head">
        <a href={listHref} class="icon-button back" aria-label={t("Back to the list")}>
          <Icon name="left" />
        </a>
        <div class="who">{state && <Heading state={state} />}</div>
        {contact && (
          <IconButton
            icon="person"
            class="show-contact"
            label={t("Contact")}
            work={() => inform(t("Contact"), contact)}
          />
        )}
        <nav class="tabs" aria-label={t("Views")}>
          <a href={href} aria-current={replaying ? undefined : "page"}>
            {t("Thread")}
          </a>
          <a href={`${href}/replay`} aria-current={replaying ? "page" : undefined}>
            {t("Replay")}
          </a>
        </nav>
        {state && !state.closed && <Actions state={state} />}
      </div>
      {!thread ? (
        Boolean(error) && (
          <Empty icon="question" title={t("This conversation cannot be shown")}>
            {cause(error)}
          </Empty>
        )
      ) : replaying ? (
        <div class="conversation-body">
          <Replay id={id} href={`${href}/replay`} />
        </div>
      ) : (
        <div class="desk">
          <div class="conversation-body">
            <ThreadPane thread={thread} reading={reading} href={href} />
            <Needs state={thread.state} openHref={open && `${listHref}/${open.id}`} />
            <Composer state={thread.state} />
          </div>
          <aside class="scroll" aria-label={t("Contact")} tabIndex={0}>
            {contact}
          </aside>
        </div>
      )}
    </section>
  );
}

function Heading({ state }: { state: Snapshot }) {
  const name = visitorName(state);
  const signedIn = state.subject && t("signed in as {name}", { name: state.subject });
  const known = [whereOf(state), state.phone, signedIn, state.env === "preview" && t("Preview")];
  return (
    <>
      <Avatar state={state} />
      <div class="title">
        <h2>
          <bdi>{name}</bdi>
        </h2>
        {standing(state) ?? <Tag>{t("With {name}", { name: session.agent })}</Tag>}
        {optOut(state)}
      </div>
      <p class="quiet">
        {known.filter((part) => part && part !== name).join(" · ")} · <Id>{state.id}</Id>
      </p>
    </>
  );
}

function Actions({ state }: { state: Snapshot }) {
  const warning = t(
    "Requests that wait for approval are cancelled. The visitor's next message starts a new conversation.",
  );
  const close = async () =>
    (await confirm(t("Close this conversation?"), warning, t("Close it"))) &&
    act(state, "/conversations/{id}/close", undefined);
  const handOver = async () => {
    const names = (await get("/colleagues")).map(({ name }) => name).filter((name) => name !== session.name);
    await showDialog(t("Hand to a colleague"), <HandOver state={state} names={names} />);
  };
  // Release never appears where Take over was.
  return (
    <div class="buttons">
      {(state.handoff !== "agent" || state.unanswered || state.needs.includes("loop")) && (
        <Button work={() => act(state, "/conversations/{id}/release", undefined)}>{t("Release")}</Button>
      )}
      {state.handoff === "human" && state.owner === session.name ? (
        <Button key="hand" work={handOver}>
          {t("Hand over")}
        </Button>
      ) : (
        <Button
          key="take"
          kind={state.unanswered ? "primary" : ""}
          work={() => act(state, "/conversations/{id}/takeover", undefined)}
        >
          {t("Take over")}
        </Button>
      )}
      <Button kind="plain" work={close}>
        {t("Close")}
      </Button>
    </div>
  );
}

const HandOver = ({ state, names }: { state: Snapshot; names: string[] }) => (
  <Form
    submit={({ to }) => act(state, "/conversations/{id}/assign", { to }).then(() => closeDialog())}
    foot={<DialogButtons action={names.length ? t("Hand it over") : undefined} />}
  >
    {names.length ? (
      <Field label={t("Colleague")}>
        <select name="to">
          <Options of={Object.fromEntries(names.map((name) => [name, name]))} />
        </select>
      </Field>
    ) : (
      <p>{t("Nobody else has an account. Ask your developer for one.")}</p>
    )}
  </Form>
);
