// A passage as it is written, but for its tables, which are hard to read that way.
import { Table, Words } from "../core/parts";

const TABLE = /((?:^\|.*\|[ \t]*(?:\n|$)){3,})/m;

const cells = (row: string) =>
  row
    .trim()
    .replaceAll("\\|", "\0")
    .split("|")
    .slice(1, -1)
    .map((cell) => cell.replaceAll("\0", "|").trim());

function Rows({ text, label }: { text: string; label: string }) {
  const [heads, , ...rows] = text.trim().split("\n").map(cells);
  return (
    <Table label={label} heads={heads}>
      {rows.map((row, at) => (
        <tr key={at}>
          {row.map((cell, column) => (
            <td key={column} dir="auto">
              {cell}
            </td>
          ))}
        </tr>
      ))}
    </Table>
  );
}

export const PassageText = ({ text, label }: { text: string; label: string }) => (
  <>
    {text
      .split(TABLE)
      .map((part, at) =>
        at % 2 ? <Rows key={at} text={part} label={label} /> : part.trim() && <Words key={at}>{part.trim()}</Words>,
      )}
  </>
);
