// A chart over time. It is drawn in percentages, so it fits any width with its text at full size.
import { useState } from "preact/hooks";
import { compact, number } from "../core/format";
import { t } from "../core/language";
import { Fold, Table } from "../core/parts";

const PLOT_PX = 150;
const LABELS_MAX = 4;
const LABELS_ON_A_PHONE_MAX = 2;
/** The share of its period's width that the bars take. */
const BARS_SHARE = 0.72;

export type Series = { name: string; tone: string; values: (number | undefined)[] };
type Format = (value: number) => string;
/** `brief` is for the axis, and `exact` for the legend and the table. */
type Props = {
  title: string;
  labels: string[];
  series: Series[];
  kind?: "bars" | "stack" | "lines";
  brief?: Format;
  exact?: Format;
};

export function Chart({ title, labels, series, kind = "bars", brief = compact, exact = number }: Props) {
  const [pointed, point] = useState<number>();
  const at = (index: number) => series.map(({ values }) => values[index] ?? 0);
  const top = roundedUp(
    Math.max(
      ...labels.map((_, index) => (kind === "stack" ? at(index).reduce((a, b) => a + b) : Math.max(...at(index)))),
    ),
  );
  const y = (value: number) => PLOT_PX - (value / top) * PLOT_PX;
  const x = (place: number) => `${(place / labels.length) * 100}%`;
  const cell = (value?: number) => (value === undefined ? "–" : exact(value));
  const every = Math.ceil(labels.length / (innerWidth < 520 ? LABELS_ON_A_PHONE_MAX : LABELS_MAX));
  const width = kind === "stack" ? BARS_SHARE : BARS_SHARE / series.length;

  const bar = ({ name, tone }: Series, order: number, index: number) => {
    const values = at(index);
    const reach = kind === "stack" ? values.slice(0, order + 1).reduce((a, b) => a + b) : values[order];
    const left = index + (1 - BARS_SHARE) / 2 + (kind === "stack" ? 0 : order * width);
    return (
      <rect
        key={name}
        class={`mark ${tone}`}
        x={x(left)}
        width={x(width)}
        y={y(reach)}
        height={y(0) - y(values[order])}
        rx={1.5}
      />
    );
  };
  /** A period with no value breaks the line. */
  const joint = ({ name, tone, values }: Series, _: number, index: number) => {
    const [before, value] = [values[index - 1], values[index]];
    return value === undefined ? null : (
      <g key={name}>
        {before !== undefined && (
          <line class={`stroke ${tone}`} x1={x(index - 0.5)} y1={y(before)} x2={x(index + 0.5)} y2={y(value)} />
        )}
        <circle class={`mark ${tone}`} cx={x(index + 0.5)} cy={y(value)} r={3} />
      </g>
    );
  };
  const period = (label: string, index: number) => (
    <g key={index}>
      {(labels.length - 1 - index) % every === 0 && (
        <text x={x(index + 0.5)} y={PLOT_PX + 18} text-anchor="middle">
          {label}
        </text>
      )}
      {series.map((one, order) => (kind === "lines" ? joint : bar)(one, order, index))}
      <rect class="zone" x={x(index)} width={x(1)} height={PLOT_PX} onPointerEnter={() => point(index)} />
    </g>
  );
  const row = (label: string, index: number) => (
    <tr key={index}>
      <td>{label}</td>
      {series.map(({ name, values }) => (
        <td key={name}>{cell(values[index])}</td>
      ))}
    </tr>
  );
  return (
    <section class="panel chart">
      <h3>{title}</h3>
      <p class="legend">
        {series.map(({ name, tone, values }) => (
          <span key={name} class={tone}>
            <span class="dot" />
            {name}
            {pointed !== undefined && <strong>{cell(values[pointed])}</strong>}
          </span>
        ))}
        {pointed !== undefined && <span>{labels[pointed]}</span>}
      </p>
      <div class="plot">
        <svg
          height={PLOT_PX + 22}
          role="img"
          aria-label={t("{title}, as a chart", { title })}
          onPointerLeave={() => point(undefined)}
        >
          {[0, top / 2, top].map((value) => (
            <g key={value}>
              <line class="grid" x1={0} x2="100%" y1={y(value)} y2={y(value)} />
              <text x={-8} y={y(value) + 4} text-anchor="end">
                {value ? brief(value) : 0}
              </text>
            </g>
          ))}
          {labels.map(period)}
        </svg>
      </div>
      <Fold summary={t("Figures")}>
        <Table label={t("{title}, as figures", { title })} heads={[t("Period"), ...series.map(({ name }) => name)]}>
          {labels.map(row)}
        </Table>
      </Fold>
    </section>
  );
}

/** A round number whose half is round and whole too. */
function roundedUp(value: number): number {
  const power = 10 ** Math.floor(Math.log10(Math.max(value, 2)));
  return ([2, 4, 6, 8].find((factor) => factor * power >= value) ?? 10) * power;
}

/** Bars that lie down, the longest first. */
export const Ranking = ({ rows }: { rows: { name: string; value: number; tone?: string }[] }) => (
  <ul class="ranking">
    {rows.map(({ name, value, tone = "bad" }) => (
      <li key={name}>
        <span>{name}</span>
        <strong>{number(value)}</strong>
        <svg height={8} aria-hidden="true">
          <rect
            class={`mark tone-${tone}`}
            width={`${(value / Math.max(1, ...rows.map((row) => row.value))) * 100}%`}
            height={8}
            rx={3}
          />
        </svg>
      </li>
    ))}
  </ul>
);
