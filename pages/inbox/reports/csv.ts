import { save } from "../../shared/files";
import { number } from "../core/format";

export type Cell = string | number | null | undefined;

/** Writes numbers and separators as a spreadsheet in the reader's country expects them. */
export function saveCsv(name: string, rows: Cell[][]): void {
  const separator = number(0.5).includes(",") ? ";" : ",";
  const cell = (value: Cell) => {
    if (typeof value !== "string")
      return value == null ? "" : number(value, { useGrouping: false, maximumFractionDigits: 6 });
    // A spreadsheet would run text that starts like a formula.
    return `"${value.replace(/^\s*[=+\-@]/, "'$&").replaceAll('"', '""')}"`;
  };
  // The mark tells Excel that it is UTF-8.
  save(new Blob(["\ufeff", ...rows.map((row) => `${row.map(cell).join(separator)}\r\n`)], { type: "text/csv" }), name);
}
