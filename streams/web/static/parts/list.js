// A list that is never cut in silence: it pages to its end, and downloads and prints whole.
import { get } from "../shell/api.js";
import { feed } from "../shell/live.js";
import { recall, remember } from "../shell/memory.js";
import { empty, failed, quietButton, text } from "./basics.js";
import { downloadCsv } from "./csv.js";
import { announce, h, redraw } from "./dom.js";
import { number } from "./format.js";
import { isPrinting, printAlone } from "./printing.js";
import { day, isoDay, now, zone } from "./time.js";

// Rows come from the service in blocks. The browser's own Print cannot wait for more than one.
const BLOCK = 1000;
const ROWS_A_SHEET = 30;

/**
 * A column has a `title` and a `value(row)`, and perhaps a `show(row)` that draws it.
 * With `only: "file"` or `only: "page"` it is left out of the other.
 */
export const column = (title, value, show) => ({ title, value, show });
export const fileColumn = (title, value) => ({ title, value, only: "file" });
export const numberColumn = (title, value) => ({ title, value, show: (row) => number(value(row)), isNumeric: true });
export const dateColumn = (title, time) => ({
  title, isDate: true, value: (row) => time(row) && isoDay(time(row)), show: (row) => time(row) && h("time", day(time(row))),
});

export function table(columns, rows) {
  const shown = columns.filter((one) => one.only !== "file");
  const kind = (one) => (one.isNumeric ? ".numeric" : "");
  return h(shown.length > 4 ? "table.many" : "table",
    h("thead", h("tr", shown.map((one) => h(`th${kind(one)}`, { scope: "col" }, one.title)))),
    h("tbody", rows.map((row) => h("tr", shown.map((one) =>
      h(`td${kind(one)}`, { "data-title": one.title }, h("span", one.show ? one.show(row) : text(one.value(row)))))))));
}

/**
 * `name` heads the file and the printout, and is unique on the page. `about()` names its filters.
 * `draw(rows)` takes the place of the table, and `none` or `none()` of an empty list.
 */
export function list({ rows, ...options }) {
  const box = h(".slot");
  const pager = new Pager(options, () => options.name, async () => rows, () => box.redraw());
  box.redraw = () => redraw(box, pager.draw({ total: rows.length, first: 0, rows }));
  box.redraw();
  return h(".list", box);
}

/**
 * The same, of the rows in `field` of a reply that takes `offset` and `limit` and has a `total`.
 * It keeps itself current, so it belongs outside other feeds' boxes. Its `size` must divide 1,000.
 */
export function servedList({ path, field, query = () => ({}), ...options }) {
  const whole = async () => (await get(path, query(), { exact: true }))[field];
  const pager = new Pager(options, () => `${options.name} ${JSON.stringify(query())}`, whole, () => blocks.reload());
  const blocks = feed(async function load() {
    const first = pager.offset - (pager.offset % BLOCK);
    const reply = await get(path, { ...query(), offset: first, limit: BLOCK });
    if (first && first >= reply.total) {
      pager.offset = pager.lastOffset(reply.total);
      return load();
    }
    return { total: reply.total, first, rows: reply[field] };
  });
  return h(".list", blocks.show((block) => pager.draw(block)));
}

class Pager {
  /** A list with other filters has another `key()`, and so starts at its first page. */
  constructor({ name, columns, size = 25, draw, none, about = () => "" }, key, whole, turned) {
    Object.assign(this, { name, columns, size, about, key, whole, turned });
    this.drawRows = draw ?? ((rows) => table(columns, rows));
    this.none = none ?? empty("Nothing to list");
  }

  get offset() {
    const [key, offset] = recall(`list ${this.name}`, []);
    return key === this.key() ? offset : 0;
  }

  set offset(offset) {
    remember(`list ${this.name}`, [this.key(), offset]);
  }

  lastOffset = (total) => Math.max(Math.ceil(total / this.size) - 1, 0) * this.size;

  draw({ total, first, rows }) {
    if (!total) return typeof this.none === "function" ? this.none() : this.none;
    const from = isPrinting() ? first : Math.min(this.offset, this.lastOffset(total));
    const shown = isPrinting() ? rows : rows.slice(from - first, from - first + this.size);
    const range = shown.length < total ? `${number(from + 1)}–${number(from + shown.length)} of ${number(total)}` : `${number(total)} in all`;
    const problem = h(".slot");
    const withWhole = (use) => () => this.whole().then(use).catch((error) => problem.replaceChildren(failed(error)));
    return [
      isPrinting() && this.about() && h("p.note", text(this.about())),
      isPrinting() && shown.length < total && h("p.notice", `This is only ${range}. The list's own Print button prints all.`),
      h(".rows", this.drawRows(shown, from)),
      h(".pager", { role: "group", "aria-label": this.name },
        h("span.range", range),
        h("span.turns", total > this.size && this.#turns(from, total)),
        h("span.exports",
          quietButton("Download CSV", withWhole((all) => this.#download(all))),
          quietButton("Print", withWhole((all) => this.#print(all))))),
      problem,
    ];
  }

  #turns(from, total) {
    const last = this.lastOffset(total);
    const targets = { First: 0, Previous: Math.max(from - this.size, 0), Next: Math.min(from + this.size, last), Last: last };
    // A button that was truly disabled would drop the keyboard's focus.
    return Object.entries(targets).map(([label, offset]) => quietButton(label, () => {
      this.offset = offset;
      this.turned();
      announce(`${this.name}: from ${number(offset + 1)} of ${number(total)}`);
    }, { "aria-disabled": offset === from && "true" }));
  }

  #download(rows) {
    const columns = this.columns.filter((one) => one.only !== "page");
    const titles = columns.map((one) => (one.isDate ? `${one.title} (${zone()})` : one.title));
    downloadCsv(`${pageTitle()} ${this.name} ${isoDay(now())}`, [titles, ...rows.map((row) => columns.map((one) => one.value(row)))]);
  }

  #print(rows) {
    const question = `This prints ${number(rows.length)} rows, on about ${number(Math.ceil(rows.length / ROWS_A_SHEET))} sheets. Go on?`;
    if (rows.length > 5 * BLOCK && !confirm(question)) return;
    printAlone(h("h1", text(pageTitle())), h("h2", text(this.name)),
      h("p.note", `${number(rows.length)} in all. `, text(this.about())), table(this.columns, rows));
  }
}

const pageTitle = () => document.querySelector("main h1").textContent;
