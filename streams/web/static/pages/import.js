// Importing exports: choose them, check their columns, see what would change, and apply it.
import { address, button, card, code, disclosure, failed, heading, quietButton, text } from "../parts/basics.js";
import { announce, h, redraw } from "../parts/dom.js";
import { choice, field } from "../parts/fields.js";
import { count, number } from "../parts/format.js";
import { authorization, get, mayManage, request, service } from "../shell/api.js";
import { changesCard } from "./import-changes.js";
import { columnsCard, fileOf, recallColumns, rememberColumns } from "./import-columns.js";

const SETTINGS = "trainrec-import";
const POLL_MS = 400;
const STAGES = { uploading: "Sending the files…", comparing: "Comparing them with what is held…", recommending: "Making everyone's lists…" };

// Files cannot be stored, so an import lasts as long as the tab, and its token.
let work = null;
let show = () => {};

const blank = () => ({
  token: JSON.stringify(authorization()), files: [], columns: {}, report: null, error: null, isBusy: false, isStale: false, isForced: false,
  settings: { source: "default", timezone: service.status?.timezone ?? "UTC", order: "", encoding: "", statuses: "", ...JSON.parse(localStorage.getItem(SETTINGS)) },
});

export async function page() {
  const title = heading("From your LMS and your HR system", "Import");
  if (!(await mayManage())) return h("div", title, h("p.notice", "This token only reads. Sign in with the full one to import."));
  if (work?.token !== JSON.stringify(authorization())) work = blank();
  const { fields } = await get(["sync"]);
  const [files, status, result] = [h("div"), h("div"), h(".stack")];
  show = ({ onlyStatus = false } = {}) => {
    redraw(status, work.isBusy ? progressBar(work.progress) : work.error && failed(work.error));
    if (onlyStatus) return;
    redraw(files, chosenFiles());
    redraw(result, outcome(fields));
  };
  show();
  const exports = card("Exports", "A completion report, a list of people, a catalogue or rules, as CSV, Excel or JSON. Nothing changes until you apply.",
    dropZone(), files, settings(), status);
  return h("div", title, h(".stack", exports, result));
}

function dropZone() {
  function add(dropped) {
    if (work.isApplying) return;
    const kept = work.report?.dry_run === false ? [] : work.files;
    work.files = [...new Map([...kept, ...dropped].map((file) => [file.name, file])).values()];
    compare();
  }
  const input = h("input", { type: "file", multiple: "", onchange: () => (add([...input.files]), (input.value = "")) });
  const take = (event) => (event.preventDefault(), add([...event.dataTransfer.files]));
  return h("label.drop", { ondragover: (event) => event.preventDefault(), ondrop: take }, h("strong", "Drop the exports here, or choose them"), input);
}

const chosenFiles = () =>
  work.files.length > 0 && h(".facts.files", work.files.map((file) =>
    h("button.chip", {
      type: "button",
      onclick() {
        if (work.isApplying) return;
        work.files = work.files.filter((one) => one !== file);
        compare();
      },
    }, h("span.unseen", "Remove "), text(file.name))));

function settings() {
  const kept = (name) => ({ get: () => work.settings[name], set: (value) => (work.settings[name] = value) });
  return disclosure("import settings", "Source, dates and encoding",
    h("form.form", { onchange: () => compare(), onsubmit: (event) => event.preventDefault() },
      h(".filters",
        field("Source", kept("source"), { maxlength: 64 }),
        field("Time zone of the files", kept("timezone")),
        choice("01/02/2025 means", kept("order"), { "": "Work it out", day: "1 February", month: "January 2" }),
        choice("Encoding", kept("encoding"), { "": "UTF-8, or as marked", cp1252: "Western (Windows)", cp1250: "Central European (Windows)", shift_jis: "Japanese (Shift JIS)" }),
        field("More statuses that mean completed", kept("statuses"), { placeholder: "Validé; Signed off" })),
      h("p.note", "Files are the whole truth for their source: what it held and they lack is removed. Give each system a source of its own.")));
}

function send(parts, query) {
  const { source, timezone, order, encoding, statuses } = work.settings;
  const body = new FormData();
  body.append("options", JSON.stringify({
    timezone: timezone.trim(), day_first: order ? order === "day" : null, encoding: encoding || null, files: work.columns,
    completed_statuses: statuses.split(";").map((one) => one.trim()).filter(Boolean),
  }));
  for (const file of work.files) body.append("files", file);
  return request("PUT", ["sync", ...parts], { query: { source: source.trim(), ...query }, body, exact: true })
    .catch((error) => (error.status === 409 ? error.body : Promise.reject(error)));
}

/** The service takes one sync at a time, so a change that comes meanwhile waits its turn. */
async function run(job) {
  const own = Object.assign(work, { isBusy: true, error: null, progress: { stage: "uploading" } });
  const polling = setInterval(async () => {
    const { progress } = await get(["sync"]).catch(() => own);
    if (progress.stage !== "idle") own.progress = progress;
    show({ onlyStatus: true });
  }, POLL_MS);
  show();
  await job().catch((error) => Object.assign(own, { error }));
  clearInterval(polling);
  Object.assign(own, { isBusy: false, isApplying: false });
  if (own.isStale) return compare();
  show();
}

function compare() {
  work.isStale = work.isBusy;
  if (work.isBusy) return show();
  work.isForced = false;
  return run(async () => {
    const report = work.files.length ? await send([], { dry_run: true }).catch((error) => ((work.report = null), Promise.reject(error))) : null;
    const tables = report ? [...report.tables, ...report.unread] : [];
    const known = tables.filter((one) => !Object.hasOwn(work.columns, fileOf(one)) && recallColumns(one));
    for (const one of known) work.columns[fileOf(one)] = recallColumns(one);
    if (known.length) work.isStale = true;
    else work.report = report;
    if (report && !work.isStale) announce(`${totals(report)}, if you apply it.`);
  });
}

function apply() {
  if (work.isBusy) return;
  work.isApplying = true;
  return run(async () => {
    const report = (work.report = await send([], { force: work.isForced }));
    if (report.stopped) return;
    localStorage.setItem(SETTINGS, JSON.stringify(work.settings));
    for (const one of report.tables) rememberColumns(one, work.columns[fileOf(one)]);
    Object.assign(work, { files: [], columns: {} });
    announce(`Imported: ${totals(report)}.`);
  });
}

const totals = (report) => `${number(report.added)} added, ${number(report.corrected)} corrected, ${number(report.removed)} removed`;

function progressBar({ stage, done, total }) {
  const words = STAGES[stage] ?? `Applied ${number(done)} of ${count(total, "event")}`;
  return h("label.field.progress", h("span", words), h("progress", stage === "applying" ? { max: total, value: done } : {}));
}

function outcome(fields) {
  const { report } = work;
  if (!report) return !work.isBusy && h("p.note", "To do this every night, run ", code(`trainrec sync FILE… --url ${location.origin}`), ".");
  if (!report.dry_run && !report.stopped) {
    const done = h("p.notice.good", `Imported: ${totals(report)}. `, h("a", { href: address("") }, "See the overview"));
    return changesCard("What changed", report, null, done);
  }
  function correct(table, options) {
    if (work.isApplying) return show();
    work.columns[fileOf(table)] = options;
    compare();
  }
  const everyChange = () => send(["changes"]);
  return [
    [...report.unread, ...report.tables].map((table) => columnsCard(table, fields, report, work.columns, correct)),
    changesCard("What would change", report, everyChange, applying(report)),
  ];
}

function applying({ stopped, events, rejected, unread }) {
  if (unread.length) return h("p.notice", "Name the missing columns above, or remove that file. Then you can apply.");
  if (!events && !rejected) return h("p.preview", "There is nothing to apply.");
  const force = h("input", { type: "checkbox", checked: work.isForced && "", onchange: () => ((work.isForced = force.checked), show()) });
  const isBarred = work.isBusy || (stopped && !work.isForced);
  return h(".form",
    stopped && [
      h("p.notice", `Stop: ${stopped}. Was the export cut short, or filtered?`),
      h("label.toggle", force, "The files are complete, so remove these"),
    ],
    h(".actions", button("Apply", () => isBarred || apply(), { "aria-disabled": isBarred && "true" }),
      quietButton("Start again", () => work.isBusy || (Object.assign(work, { files: [], columns: {}, report: null }), show()))),
    work.isApplying && h("p.note", "You can leave this page meanwhile. The import goes on."));
}
