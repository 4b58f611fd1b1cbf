// A chart over time. It is drawn in percentages, so it fits any width with its text at full size.
import { fill, h, svg } from "../core/dom.js";
import { fold, table } from "../core/parts.js";

const PLOT_PX = 150;
const LABELS_MAX = 4;
/** The share of its period's width that the bars take. */
const BARS_SHARE = 0.72;

/**
 * @typedef {{ name: string, tone: string, values: (number | undefined)[] }} Series
 * @typedef {{ title: string, kind: "bars" | "stack" | "lines", labels: string[], series: Series[], format: (value: number) => string }} Chart
 */

/** @param {Chart} chart */
export function drawChart(chart) {
  const { title, kind, labels, series, format } = chart;
  const at = (/** @type {number} */ index) => series.map(({ values }) => values[index] ?? 0);
  const heights = labels.map((_, index) =>
    kind === "stack" ? at(index).reduce((a, b) => a + b) : Math.max(...at(index)),
  );
  const top = roundedUp(Math.max(...heights));
  const y = (/** @type {number} */ value) => PLOT_PX - (value / top) * PLOT_PX;
  const x = (/** @type {number} */ place) => `${(place / labels.length) * 100}%`;
  const ticks = [0, top / 2, top].flatMap((value) => [
    svg("line", { class: "grid", x1: 0, x2: "100%", y1: y(value), y2: y(value) }),
    svg("text", { x: -8, y: y(value) + 4, "text-anchor": "end" }, value ? format(value) : 0),
  ]);
  const every = Math.ceil(labels.length / LABELS_MAX);
  const names = labels.map(
    (label, index) =>
      (labels.length - 1 - index) % every === 0 &&
      svg("text", { x: x(index + 0.5), y: PLOT_PX + 18, "text-anchor": "middle" }, label),
  );
  const cell = (/** @type {number | undefined} */ value) => (value === undefined ? "–" : format(value));
  const legend = h("p", "legend");
  const read = (/** @type {number | undefined} */ index = undefined) => {
    const keys = series.map(({ name, tone, values }) =>
      h("span", tone, h("span", "dot"), name, index !== undefined && h("strong", {}, cell(values[index]))),
    );
    fill(legend, ...keys, index !== undefined && h("span", {}, labels[index]));
  };
  read();
  const zones = labels.map((_, index) =>
    svg("rect", { class: "zone", x: x(index), width: x(1), height: PLOT_PX, onpointerenter: () => read(index) }),
  );
  const marks = kind === "lines" ? lines(chart, x, y) : bars(chart, x, y);
  const drawing = svg("svg", {
    height: PLOT_PX + 22,
    role: "img",
    "aria-label": `${title}, as a chart`,
    onpointerleave: () => read(),
  });
  fill(drawing, ...ticks, ...names, ...marks, ...zones);
  const rows = labels.map((label, index) => [label, ...series.map(({ values }) => cell(values[index]))]);
  const figures = fold("Figures", table(`${title}, as figures`, ["Period", ...series.map(({ name }) => name)], rows));
  return h("section", "panel chart", h("h3", {}, title), legend, h("div", "plot", drawing), figures);
}

/** A round number whose half is round and whole too. @param {number} value */
function roundedUp(value) {
  const power = 10 ** Math.floor(Math.log10(Math.max(value, 2)));
  return ([2, 4, 6, 8].find((factor) => factor * power >= value) ?? 10) * power;
}

/** @param {Chart} chart @param {(place: number) => string} x @param {(value: number) => number} y */
function bars({ kind, labels, series }, x, y) {
  const width = kind === "stack" ? BARS_SHARE : BARS_SHARE / series.length;
  return labels.flatMap((_, index) => {
    let below = 0;
    return series.map(({ tone, values }, order) => {
      const value = values[index] ?? 0;
      const left = index + (1 - BARS_SHARE) / 2 + (kind === "stack" ? 0 : order * width);
      below = kind === "stack" ? below + value : value;
      return svg("rect", {
        class: `mark ${tone}`,
        x: x(left),
        width: x(width),
        y: y(below),
        height: y(0) - y(value),
        rx: 1.5,
      });
    });
  });
}

/** A period with no value breaks the line. @param {Chart} chart @param {(place: number) => string} x @param {(value: number) => number} y */
function lines({ series }, x, y) {
  return series.flatMap(({ tone, values }) =>
    values.flatMap((value, index) => {
      if (value === undefined) return [];
      const [before, x2, y2] = [values[index - 1], x(index + 0.5), y(value)];
      const joint =
        before !== undefined && svg("line", { class: `stroke ${tone}`, x1: x(index - 0.5), y1: y(before), x2, y2 });
      return [joint, svg("circle", { class: `mark ${tone}`, cx: x2, cy: y2, r: 3 })];
    }),
  );
}

/** Bars that lie down, the longest first. @param {{ name: string, value: number }[]} rows */
export function drawRanking(rows) {
  const top = Math.max(...rows.map((row) => row.value));
  const bar = (/** @type {number} */ value) =>
    svg(
      "svg",
      { height: 8, "aria-hidden": "true" },
      svg("rect", { class: "mark tone-bad", width: `${(value / top) * 100}%`, height: 8, rx: 3 }),
    );
  return h(
    "ul",
    "ranking",
    ...rows.map(({ name, value }) => h("li", {}, h("span", {}, name), h("strong", {}, value), bar(value))),
  );
}
