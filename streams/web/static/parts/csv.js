// CSV that is safe to open in a spreadsheet.
import { h } from "./dom.js";

/** A spreadsheet would run a cell that starts like a formula. A negative number is none. */
function cell(value) {
  const words = String(value ?? "");
  const safe = /^\s*[=+\-@＝＋－＠]|^[\t\r]/.test(words) && !/^-\d+(\.\d+)?$/.test(words) ? `'${words}` : words;
  // Where a spreadsheet splits at semicolons or tabs, an unquoted one could start a new cell.
  return /[",;\t\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

export function downloadCsv(name, lines) {
  // Without the byte order mark, Excel reads accents as Windows-1252.
  const file = new Blob(["\ufeff", ...lines.map((line) => `${line.map(cell).join(",")}\r\n`)], { type: "text/csv" });
  const href = URL.createObjectURL(file);
  h("a", { href, download: `${name.replace(/[^\p{L}\p{M}\p{N}]+/gu, "-").slice(-120)}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
