// What is live and preview, the business description, and the history of both.
import { useMemo, useState } from "preact/hooks";
import type { Schema } from "../../shared/types";
import { get, post, put } from "../core/api";
import { confirm } from "../core/dialogs";
import { cause } from "../core/engine-words";
import { moment } from "../core/format";
import { count, type Phrase, t } from "../core/language";
import { useRead } from "../core/live";
import { toast } from "../core/notices";
import { Button, Fact, Facts, Field, Form, Id, Page, Panel, Problem, Submit, Table, Tag, Words } from "../core/parts";
import { kept, may } from "../core/session";
import { Backtest } from "./backtest";
import { gateRuns, refusal, throughGate } from "./gate";
import { type Status, useStatus } from "./status";

const DESCRIPTION_CHARS_MAX = 8000;
const ACTIONS: Record<Schema<"ReleaseAction">, Phrase> = {
  push: "Pushed",
  publish: "Published",
  rollback: "Rolled back",
  edit: "Description edited",
  knowledge: "Knowledge edited",
};
const CHANGES: Record<Schema<"FileChangeKind">, Phrase> = {
  changed: "{path}",
  added: "{path} (added)",
  removed: "{path} (removed)",
};

const files = (changes: Schema<"FileChange">[]) => changes.map((one) => t(CHANGES[one.change], one)).join(", ");

export function Versions() {
  const { data: status, error, refresh } = useStatus();
  const why = cause(refusal.value, {
    409: "The change was not made. The history below says why, or a colleague came first.",
  });
  return (
    <Page
      title={t("Versions")}
      lead={t("Visitors talk to the live version. Preview is where a change is tried first.")}
    >
      <Problem error={error} />
      <p role="status" class={why ? "panel problem words" : "quiet"}>
        {gateRuns.value ? t("Checking… You can leave this page, and will be told the outcome.") : why}
      </p>
      {status && (
        <>
          <Now status={status} refresh={refresh} />
          <Backtest version={status.preview} />
          <Description status={status} refresh={refresh} />
          <History status={status} />
        </>
      )}
    </Page>
  );
}

function Now({ status, refresh }: { status: Status; refresh(): void }) {
  const { live, live_follows_folder: follows, preview, previous, unpublished } = status;
  const publish = () => throughGate(status, () => post("/versions/publish", { version: preview })).then(refresh);
  const rollBack = async () => {
    const warning = t("Visitors talk to {version} from their next message. No case is run.", {
      version: previous ?? "",
    });
    if (!(await confirm(t("Roll back?"), warning, t("Roll back")))) return;
    const { version } = await post("/versions/rollback", { from: live }).finally(refresh);
    toast(t("Live is now {version}.", { version }));
  };
  return (
    <Panel title={t("Now")}>
      <div class="stack">
        <Facts>
          <Fact name={t("Live")}>
            <Id>{live}</Id>{" "}
            <span class="quiet">{follows && t("follows the developer's folder until the first change here")}</span>
          </Fact>
          <Fact name={t("Preview")}>
            <Id>{preview}</Id>{" "}
            <span class="quiet">
              {unpublished.length ? t("differs in {files}", { files: files(unpublished) }) : t("same as live")}
            </span>
          </Fact>
        </Facts>
        {may("developer") && (
          <div class="buttons wrapping">
            {(follows || preview !== live) && (
              <Button kind="primary" work={publish}>
                {t("Publish preview")}
              </Button>
            )}
            {previous && <Button work={rollBack}>{t("Roll back to {version}", { version: previous })}</Button>}
          </div>
        )}
      </div>
    </Panel>
  );
}

function Description({ status, refresh }: { status: Status; refresh(): void }) {
  /** `base` is the live description that the editing began from. */
  const store = useMemo(() => kept<{ text: string; base: string }>("description"), []);
  const [, redraw] = useState({});
  const [live, waiting] = [status.description?.trim() ?? "", status.preview_description];
  if (store.get().text?.trim() === live && store.get().base !== live) store.clear();
  const { text = live, base = live } = store.get();
  const edit = (text: string) => {
    if (text === live) store.clear();
    else store.set({ text, base });
    redraw({});
  };
  const theirs = (lead: Phrase, description: string) => (
    <div class="stack">
      <p>{t(lead)}</p>
      <div class="exhibit">
        <Words>{description || t("No text")}</Words>
      </div>
    </div>
  );
  const others = [
    base !== live && theirs("A colleague changed the description while you were editing:", live),
    waiting != null && theirs("Another description waits in the preview:", waiting),
  ].filter(Boolean);
  const save = async () => {
    if (others.length > 0 && !(await confirm(t("Replace theirs?"), others, t("Replace")))) return;
    await throughGate(status, () => put("/description", { text, replaces: live, replaces_preview: waiting }));
    refresh();
  };
  return (
    <Panel title={t("Business description")}>
      <Form
        submit={save}
        foot={
          <div class="buttons wrapping">
            <Submit>{t("Save description")}</Submit>
            {text !== live && (
              <Button kind="plain" work={() => edit(live)}>
                {t("Discard my changes")}
              </Button>
            )}
          </div>
        }
      >
        {others}
        <Field label={t("What the agent is told about the business")}>
          <textarea
            required
            rows={5}
            maxLength={DESCRIPTION_CHARS_MAX}
            dir="auto"
            value={text}
            onInput={(event) => edit(event.currentTarget.value)}
          />
        </Field>
        <p class="quiet">
          {t("Saving runs every case, and then changes live and preview. Links written here may be sent.")}
        </p>
      </Form>
    </Panel>
  );
}

function History({ status: { history, held } }: { status: Status }) {
  const cases = useRead(async (signal) => (held.length ? get("/cases", { signal }) : []), [held[0]?.at]).data;
  const named = (name: string) => cases?.find((one) => one.name === name)?.note ?? name;
  const rows = [...history, ...held].sort((one, other) => other.at - one.at);
  return (
    <Panel title={t("History")}>
      {rows.length === 0 ? (
        <p class="quiet">{t("Nothing has been pushed or published yet.")}</p>
      ) : (
        <Table label={t("History")} heads={[t("When"), t("What"), t("Version"), t("Who"), t("Files"), t("Gate")]}>
          {rows.map((row) => (
            <tr key={`${row.at} ${row.action}`}>
              <td>{moment(row.at)}</td>
              <td>{"cases" in row ? <Tag tone="bad">{t("Held back")}</Tag> : t(ACTIONS[row.action])}</td>
              <td>
                <Id>{row.version}</Id>
              </td>
              <td>{`${row.by.name} (${row.by.via})`}</td>
              <td>{"changes" in row && files(row.changes)}</td>
              <td>
                {"cases" in row
                  ? t("It would break: {cases}", { cases: row.cases.map(named).join("; ") })
                  : outcome(row)}
              </td>
            </tr>
          ))}
        </Table>
      )}
    </Panel>
  );
}

function outcome({ action, forced, gate }: Schema<"Release">) {
  const cases = gate?.overridden.join(", ");
  if (forced)
    return (
      <Tag tone="warn">
        {t(action === "push" ? "Overwrote an edit" : cases ? "Forced past {cases}" : "Forced", {
          cases: cases ?? "",
        })}
      </Tag>
    );
  const unmet = gate?.unmet.length ? t(", {n} not", { n: gate.unmet.length }) : "";
  return gate && count(gate.passed, "{n} case passed", "{n} cases passed") + unmet;
}
