// What an import would add, correct and remove, or did.
import { card, disclosure, failed, quietButton, stat, text } from "../parts/basics.js";
import { downloadCsv } from "../parts/csv.js";
import { h, redraw } from "../parts/dom.js";
import { capital, count, number } from "../parts/format.js";
import { column, fileColumn, list, numberColumn } from "../parts/list.js";

// What cannot be taken for granted comes first.
const ACTIONS = ["removed", "corrected", "added"];
const TABLES = [
  column("Table", (one) => capital(one.table)),
  numberColumn("Held before", (one) => one.held + one.adopted),
  ...ACTIONS.toReversed().map((action) => numberColumn(capital(action), (one) => one[action])),
];
const CHANGE = [
  column("Change", (one) => capital(one.action)),
  column("Table", (one) => capital(one.table)),
  column("Person", (one) => one.name ?? one.learner_id),
  fileColumn("Person's id", (one) => one.learner_id),
  column("About", (one) => one.title ?? one.subject_id),
  fileColumn("Its id", (one) => one.subject_id),
];
const REJECT = [column("File", (one) => one.file), numberColumn("Line", (one) => one.line), column("Problem", (one) => one.error)];

const changesIn = ({ changes }) =>
  ACTIONS.flatMap((action) => changes.flatMap(({ table, examples }) => examples.filter((one) => one.action === action).map((one) => ({ table, ...one }))));

/** `whole()` gives the report again with every change, as long as nothing has been applied. */
export function changesCard(title, report, whole, conclusion) {
  const isUnread = (error) => report.unread.some((one) => error.startsWith(`${one.place}:`));
  const notes = [
    ...report.notices,
    ...Object.entries(report.skipped).map(([reason, rows]) => `Skipped ${count(rows, "row")}: ${reason}.`),
    ...(report.erased ? [`People in the files who stay erased: ${number(report.erased)}.`] : []),
    ...report.catalog_problems.map((one) => `Catalogue: ${one}`),
  ];
  return card(title, null, h(".form",
    h(".stats", [...ACTIONS.toReversed(), "rejected"].map((name) => stat(capital(name), number(report[name])))),
    report.errors.filter((one) => !isUnread(one)).map((error) => h("p.notice", text(error))),
    report.changes.length > 0 && list({ name: "Changes by table", rows: report.changes, columns: TABLES }),
    h("div", rows(report, whole), rejects(report),
      notes.length > 0 && disclosure("import notes", count(notes.length, "note"), list({ name: "Notes", rows: notes, size: 10, columns: [column("Note", String)] }))),
    conclusion));
}

function rows(report, whole) {
  const [listed, total, problem] = [changesIn(report), report.added + report.corrected + report.removed, h("div", { role: "status" })];
  const cut = listed.length < total ? `These are the first of each kind: ${number(listed.length)} of ${number(total)}.` : "";
  async function download() {
    redraw(problem, h("p.note", "Comparing again, to list them all…"));
    try {
      downloadCsv("Import changes", [CHANGE.map((one) => one.title), ...changesIn(await whole()).map((row) => CHANGE.map((one) => one.value(row)))]);
      redraw(problem);
    } catch (error) {
      redraw(problem, failed(error));
    }
  }
  return total > 0 && disclosure("import rows", "Row by row",
    cut && h("p.note", cut, " ", whole && quietButton(`Download all ${number(total)}`, download)), problem,
    list({ name: "Changes", rows: listed, size: 10, columns: CHANGE, about: () => cut }));
}

function rejects({ rejected, rejected_rows: listed }) {
  const cut = listed.length < rejected ? `These are the first ${number(listed.length)}. ` : "";
  return rejected > 0 && disclosure("import rejects", count(rejected, "rejected row"),
    h("p.note", cut, "They do not count as gone. Once the rest is applied, they are under Needs attention."),
    list({ name: "Rejected rows", rows: listed, size: 10, columns: REJECT, about: () => cut }));
}
