/** @typedef {Node | string | number | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>} Attributes */

/**
 * Makes an element. Strings become text, never markup.
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag @param {Attributes | string} [attributes] A string is its class. @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  return dress(document.createElement(tag), attributes, children);
}

/** @param {string} tag @param {Attributes | string} [attributes] @param {Child[]} children */
export function svg(tag, attributes = {}, ...children) {
  return dress(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @template {Element} E @param {E} element @param {Attributes | string} attributes @param {Child[]} children */
function dress(element, attributes, children) {
  for (const [name, value] of Object.entries(typeof attributes === "string" ? { class: attributes } : attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : String(value));
  }
  return fill(element, ...children);
}

/** @template {Element} E @param {E} element @param {Child[]} children */
export function fill(element, ...children) {
  const shown = children.filter((child) => child !== false && child != null);
  element.replaceChildren(...shown.map((child) => (child instanceof Node ? child : String(child))));
  return element;
}

/** @typedef {{ key: string, data: unknown, draw: () => HTMLElement }} Row */
/** @type {WeakMap<Element, { key: string, signature: string }>} */
const drawn = new WeakMap();

/**
 * Redraws only the rows whose data changed, so that focus, open folds and playing audio outlast a live update.
 * @param {Element} parent @param {Row[]} rows
 */
export function sync(parent, rows) {
  const old = new Map([...parent.children].map((child) => [drawn.get(child)?.key, child]));
  const focused = [...old].find(([, child]) => child.contains(document.activeElement))?.[0];
  const nodes = rows.map(({ key, data, draw }) => {
    const signature = JSON.stringify(data);
    const before = old.get(key);
    if (before && drawn.get(before)?.signature === signature) return before;
    const node = draw();
    if (before?.querySelector("details[open]")) node.querySelector("details")?.setAttribute("open", "");
    drawn.set(node, { key, signature });
    return node;
  });
  const kept = new Set(nodes);
  for (const child of [...parent.children]) if (!kept.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const node of nodes) {
    if (node === next) next = node.nextElementSibling;
    else parent.insertBefore(node, next);
  }
  const node = nodes[rows.findIndex((row) => row.key === focused)];
  if (node && !node.contains(document.activeElement)) {
    const target = node.matches("button") ? node : node.querySelector("a, summary");
    if (target instanceof HTMLElement) target.focus({ preventScroll: true });
  }
}

/** @type {{ createHTML(html: string): string } | undefined} */
const policy = /** @type {any} */ (window).trustedTypes?.createPolicy("prusik", { createHTML: String });

/** Only for a reply that the engine has rendered, in which every tag is its own. @param {string} html */
export function rendered(html) {
  const element = h("div", { class: "markdown", dir: "auto" });
  element.innerHTML = policy?.createHTML(html) ?? html;
  return element;
}

/** Marks the current one among links. @param {Element} link @param {boolean} isCurrent */
export function markCurrent(link, isCurrent) {
  if (isCurrent) link.setAttribute("aria-current", "page");
  else link.removeAttribute("aria-current");
}
