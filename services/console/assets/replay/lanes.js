// The whole conversation at a glance: one lane for each party, and one mark for each event.
/** @import { Step } from "../core/types" */
import { h, svg } from "../core/dom.js";

const LANE_PX = 21;
/** Past this many, marks would overlap. */
const ROOMY_EVENTS_MAX = 90;

/** Each event goes to the first lane whose pattern matches its kind. */
const LANES = /** @type {const} */ ([
  ["Visitor", /^(visitor_|attachments_|sign)/],
  ["Model", /^model_(asked|answered|failed)/],
  ["Tools", /^call_/],
  ["Checks", /^(rules_|question_|draft_|discarded|urls_|links_|amounts_|approval_requested|confirm_|token_)/],
  ["Sending", /^(queued|claimed|send_|resend_|status_|echo_|held_|window_|outreach_)/],
  ["People", /^(handoff_|taken_|released|staff_|approval_|prompted)/],
  ["Engine", /^/],
]);

/** @param {Step} step */
function laneIndex(step) {
  const kind = step.event.author?.type === "staff" ? "staff_" : step.kind;
  return LANES.findIndex(([, pattern]) => pattern.test(kind));
}

/** @param {Step} step */
export const laneOf = (step) => LANES[laneIndex(step)][0];
/** @param {Step} step */
export const toneOf = (step) => (step.safeguard ? "lane-safeguard" : `lane-${laneOf(step).toLowerCase()}`);

/** A slider lies over the drawing, so that it works by pointer, touch and keyboard. @param {Step[]} steps @param {(seq: number) => void} go */
export function drawLanes(steps, go) {
  const x = (/** @type {number} */ seq) => `${((seq - 1) / Math.max(1, steps.length - 1)) * 100}%`;
  const y = (/** @type {number} */ lane) => (lane + 0.5) * LANE_PX;
  const height = LANES.length * LANE_PX;
  const size = steps.length > ROOMY_EVENTS_MAX ? 2.5 : 4;
  const drawing = svg("svg", { height, "aria-hidden": "true" });
  LANES.forEach((_, lane) => {
    drawing.append(svg("line", { class: "rail", x1: 0, x2: "100%", y1: y(lane), y2: y(lane) }));
  });
  steps.slice(1).forEach((step, index) => {
    const [y1, y2] = [y(laneIndex(steps[index])), y(laneIndex(step))];
    drawing.append(svg("line", { class: "path", x1: x(step.seq - 1), x2: x(step.seq), y1, y2 }));
  });
  for (const step of steps) {
    const r = step.safeguard ? size + 2 : size;
    drawing.append(svg("circle", { class: toneOf(step), cx: x(step.seq), cy: y(laneIndex(step)), r }));
  }
  const future = svg("rect", { class: "future", height, width: "110%" });
  const head = svg("line", { class: "head", y1: 0, y2: height });
  const ring = svg("circle", { class: "ring", r: 8 });
  drawing.append(future, head, ring);
  const slider = h("input", { type: "range", min: 1, max: steps.length, "aria-label": "Event" });
  slider.addEventListener("input", () => go(slider.valueAsNumber));
  const names = h("div", { class: "lane-names", "aria-hidden": "true" }, ...LANES.map(([name]) => h("span", {}, name)));
  return {
    element: h("div", "lanes", names, h("div", "track", drawing, slider)),
    /** @param {Step} step */
    point(step) {
      slider.value = String(step.seq);
      slider.setAttribute("aria-valuetext", `${step.seq}: ${step.line}`);
      for (const name of ["x1", "x2"]) head.setAttribute(name, x(step.seq));
      ring.setAttribute("cx", x(step.seq));
      ring.setAttribute("cy", String(y(laneIndex(step))));
      future.setAttribute("x", x(step.seq + 0.5));
    },
  };
}
