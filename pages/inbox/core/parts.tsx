// Small pieces that every page uses.
import type { ComponentChildren } from "preact";
import { useRef, useState } from "preact/hooks";
import type { Schema } from "../../shared/types";
import { cause, forReader, safeguardName } from "./engine-words";
import { Icon, type IconName } from "./icons";
import { type Phrase, t } from "./language";
import { complain } from "./notices";

type Children = { children?: ComponentChildren };

/** A handler that ignores presses while its work runs. */
export function useOnce(work: () => unknown, failed: (error: unknown) => void = complain): () => Promise<void> {
  const busy = useRef(false);
  return async () => {
    if (busy.current) return;
    busy.current = true;
    try {
      await work();
    } catch (error) {
      failed(error);
    } finally {
      busy.current = false;
    }
  };
}

export function Button({ children, work, kind = "" }: Children & { work: () => unknown; kind?: string }) {
  const press = useOnce(work);
  // The second click of a double click may land on the button that has taken this one's place.
  return (
    <button type="button" class={`button ${kind}`} onClick={(event) => event.detail <= 1 && press()}>
      {children}
    </button>
  );
}

export const IconButton = (props: {
  icon: IconName;
  label: string;
  work: () => unknown;
  class?: string;
  expanded?: boolean;
}) => (
  <button
    type="button"
    class={`icon-button ${props.class ?? ""}`}
    aria-label={props.label}
    aria-expanded={props.expanded}
    title={props.label}
    onClick={props.work}
  >
    <Icon name={props.icon} />
  </button>
);

type FormProps = Children & {
  class?: string;
  submit(values: Record<string, string>, form: HTMLFormElement): unknown;
  known?: Record<number, Phrase>;
  foot: ComponentChildren;
};

/** What was typed stays after a refusal, which is shown above `foot`. */
export function Form({ children, class: name = "stack", submit, known, foot }: FormProps) {
  const [problem, setProblem] = useState<string>();
  const element = useRef<HTMLFormElement>(null);
  const send = useOnce(
    () => {
      const form = element.current as HTMLFormElement;
      setProblem(undefined);
      return submit(Object.fromEntries(new FormData(form)) as Record<string, string>, form);
    },
    (error) => setProblem(cause(error, known)),
  );
  return (
    <form
      ref={element}
      class={name}
      onSubmit={(event) => {
        event.preventDefault();
        send();
      }}
    >
      {children}
      <p class="problem words" role="alert">
        {problem}
      </p>
      {foot}
    </form>
  );
}

export const Submit = ({ children }: Children) => (
  <button type="submit" class="button primary">
    {children}
  </button>
);

export const Tag = ({ children, tone = "" }: Children & { tone?: string }) => (
  <span class={`tag ${tone}`}>{children}</span>
);
export const Id = ({ children }: Children) => <span class="id">{children}</span>;
export const Problem = ({ error }: { error: unknown }) => (error ? <p class="problem">{cause(error)}</p> : null);

/** Someone's own words, which are never markup. */
export const Words = ({ children }: Children) => (
  <p class="words" dir="auto">
    {children}
  </p>
);

export const Field = ({ label, children }: Children & { label: string }) => (
  <label class="field">
    <span>{label}</span>
    {children}
  </label>
);

export const Options = ({ of, chosen }: { of: Record<string, string>; chosen?: string }) => (
  <>
    {Object.entries(of).map(([value, text]) => (
      <option key={value} value={value} selected={value === chosen || undefined}>
        {text}
      </option>
    ))}
  </>
);

export const Empty = ({ icon, title, children }: Children & { icon: IconName; title: string }) => (
  <div class="empty">
    <Icon name={icon} />
    <strong>{title}</strong>
    <p>{children}</p>
  </div>
);

export const Fold = ({ summary, children }: Children & { summary: string }) => (
  <details class="fold">
    <summary>{summary}</summary>
    {children}
  </details>
);

export const Facts = ({ children, class: name = "" }: Children & { class?: string }) => (
  <dl class={`facts ${name}`}>{children}</dl>
);

/** One with no value is left out. */
export const Fact = ({ name, children }: Children & { name: string }) =>
  children ? (
    <div>
      <dt>{name}</dt>
      <dd>{children}</dd>
    </div>
  ) : null;

export const Table = ({ label, heads, children }: Children & { label: string; heads: string[] }) => (
  <div class="table" role="region" aria-label={label} tabIndex={0}>
    <table>
      <thead>
        <tr>
          {heads.map((text, at) =>
            text ? (
              <th key={at} scope="col">
                {text}
              </th>
            ) : (
              <td key={at} />
            ),
          )}
        </tr>
      </thead>
      <tbody>{children}</tbody>
    </table>
  </div>
);

export const Panel = ({ title, children }: Children & { title: string }) => (
  <section class="panel">
    <h3>{title}</h3>
    {children}
  </section>
);

export const Page = ({
  title,
  lead,
  aside,
  children,
}: Children & { title: string; lead: string; aside?: ComponentChildren }) => (
  <div class="page">
    <div class="page-head">
      <div>
        <h2>{title}</h2>
        <p class="quiet">{lead}</p>
      </div>
      {aside}
    </div>
    <div class="page-body">{children}</div>
  </div>
);

/** The red mark of a safeguard that acted. */
export function SafeguardLabel({ label: { safeguard, reason }, children }: Children & { label: Schema<"Label"> }) {
  // A failed check goes on to tell the model what to do about it.
  const why = safeguard === "reply_checks" ? reason.replace(/\. [A-Z][^"]*?( \(and \d+ more\))?$/, ".$1") : reason;
  return (
    <p class="safeguard">
      <Icon name="shield" />
      <span>
        <strong>{safeguardName(safeguard)}</strong> <span lang="en">{forReader(why)}</span> {children}
      </span>
    </p>
  );
}

/** A draft, with what each check objected to marked. */
export function Marked({ text, violations }: { text: string; violations: Schema<"Violation">[] }) {
  const found = violations.map((violation) => ({ at: text.indexOf(violation.text), part: violation.text }));
  const pieces: ComponentChildren[] = [];
  let done = 0;
  for (const { at, part } of found.sort((one, other) => one.at - other.at)) {
    if (at < done || !part) continue;
    pieces.push(text.slice(done, at), <mark>{part}</mark>);
    done = at + part.length;
  }
  return <Words>{[...pieces, text.slice(done)]}</Words>;
}

export const REBUILDING_GAP_MS = 2000;

export const Rebuilding = ({ progress, children }: Children & { progress: Schema<"Rebuilding"> }) => (
  <p class="rebuilding">
    {t("Search and reports are being rebuilt: {done} of {total} conversations.", progress)} {children}
  </p>
);
