// The only place where a string becomes markup: a reply, as the engine rendered it.
import { useLayoutEffect, useRef } from "preact/hooks";

type Policy = { createHTML(html: string): string };
declare global {
  interface Window {
    trustedTypes?: { createPolicy(name: string, rules: Policy): Policy };
  }
}

let policy: Policy | undefined;

export function rendered(html: string, text: string): Node {
  const template = document.createElement("template");
  try {
    policy ??= window.trustedTypes?.createPolicy("prusik", { createHTML: (trusted) => trusted });
    template.innerHTML = policy ? policy.createHTML(html) : html;
  } catch {
    // The page's content policy does not list ours.
    return Object.assign(document.createElement("p"), { className: "plain", textContent: text });
  }
  for (const link of template.content.querySelectorAll("a")) {
    link.target = "_blank";
    link.rel = "noopener noreferrer";
  }
  // These scroll sideways, which a keyboard can do only to something that it can reach.
  for (const wide of template.content.querySelectorAll("pre, table")) wide.setAttribute("tabindex", "0");
  return template.content;
}

export function Markup({ html, text, class: name }: { html: string; text: string; class: string }) {
  const element = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => element.current?.replaceChildren(rendered(html, text)), [html]);
  return <div ref={element} class={name} dir="auto" />;
}
