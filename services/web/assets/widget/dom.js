const ICONS = {
  chat: "M7 4h10a4 4 0 0 1 4 4v5a4 4 0 0 1-4 4h-5l-5 4v-4a4 4 0 0 1-4-4V8a4 4 0 0 1 4-4zM8 9h8M8 12.5h5",
  close: "M6 6l12 12M18 6L6 18",
  down: "M6 10l6 6 6-6",
  send: "M12 19V5M6 11l6-6 6 6",
  clip: "M17 8v8a5 5 0 0 1-10 0V6.5a3.5 3.5 0 0 1 7 0V15a2 2 0 0 1-4 0V8",
  file: "M13 3H6v18h12V8zM13 3v5h5",
  again: "M4.5 13a7.5 7.5 0 1 0 2-6L4 9.5M4 4.5v5h5",
  shield: "M12 3l7 3v6c0 4-3 7.5-7 9-4-1.5-7-5-7-9V6zM9 12l2 2 4-4",
  tick: "M5 12.5l4.5 4.5L19 7.5",
};

/**
 * Strings among the children become text, never markup.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {(Node | string)[]} children
 */
export function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

/** @param {keyof typeof ICONS} name */
export function icon(name) {
  const namespace = "http://www.w3.org/2000/svg";
  const svg = document.createElementNS(namespace, "svg");
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(namespace, "path")).setAttribute("d", ICONS[name]);
  return svg;
}

/** @type {(className: string, content: Node | string, action: () => void) => HTMLButtonElement} */
export function button(className, content, action) {
  const node = element("button", { type: "button", class: className }, content);
  node.addEventListener("click", action);
  return node;
}

/** @type {(name: keyof typeof ICONS, label: string, action: () => void) => HTMLButtonElement} */
export function iconButton(name, label, action) {
  const node = button("icon", icon(name), action);
  node.setAttribute("aria-label", label);
  node.title = label;
  return node;
}

/** @type {(name: string) => HTMLElement} */
export const fileChip = (name) => element("span", { class: "file" }, icon("file"), element("bdi", {}, name));

/** @type {{ createHTML(html: string): string } | undefined} */
let htmlPolicy;

/**
 * The only place where a string becomes markup: a reply, as the server rendered it.
 * @param {{ html: string, text: string }} reply
 */
export function replyContent({ html, text }) {
  const template = element("template");
  try {
    htmlPolicy ??= window.trustedTypes?.createPolicy("prusik", { createHTML: (trusted) => trusted });
    template.innerHTML = htmlPolicy ? htmlPolicy.createHTML(html) : html;
  } catch {
    // The page's content policy does not list ours.
    return element("p", { class: "plain" }, text);
  }
  for (const link of template.content.querySelectorAll("a")) {
    link.target = "_blank";
    link.rel = "noopener noreferrer";
  }
  // These scroll sideways, which a keyboard can do only to something that it can reach.
  for (const wide of template.content.querySelectorAll("pre, table")) wide.setAttribute("tabindex", "0");
  return template.content;
}
