// How a table's columns were understood, and correcting that.
import { badge, card, text } from "../parts/basics.js";
import { h } from "../parts/dom.js";
import { choice, field, keyWords } from "../parts/fields.js";
import { capital } from "../parts/format.js";

const [UNUSED, ATTRIBUTE] = ["", "attributes"];
const WORDS = {
  learner_id: "Person's id", training_id: "Training's id or title", training_ids: "Trainings", project_id: "Project", manager_id: "Manager's id",
  email: "E-mail address", url: "Link", at: "Time", completed_at: "Completion date", started_at: "Start date", ended_at: "End date",
  left_at: "Leaving date", enrolled_at: "Enrolment date",
};
const wordsFor = (name) => WORDS[name] ?? capital(keyWords(name));
const BLANK = { columns: {}, ignored_columns: [], attributes: [], training_id: null };

/** A sheet's place is its workbook's name, and then its own in brackets. */
export const fileOf = (table) => table.place.split("[")[0];
const headersOf = (table) => [...new Set([...Object.values(table.used), ...table.ignored])];

// Next month's export has another name and the same headers.
const savedAs = (table) => `trainrec-columns ${JSON.stringify(headersOf(table).sort())}`;
export const recallColumns = (table) => JSON.parse(localStorage.getItem(savedAs(table)));
export const rememberColumns = (table, options) =>
  options && localStorage.setItem(savedAs(table), JSON.stringify({ ...options, training_id: null }));

/** Without the advice that is for the command line, and with the page's words for fields. */
function problemWith({ place }, errors) {
  const error = errors.find((one) => one.startsWith(`${place}:`)).slice(place.length).replace(/^:\d*:? /, "");
  return capital(error.replace(/\. (The columns are|Rename one).*/s, ".").replace(/\b[a-z]+_(id|ids|at)\b/g, (name) => `“${wordsFor(name)}”`));
}

/** `chosen` has each file's corrections, and `correct(table, options)` replaces this one's. */
export function columnsCard(table, fields, report, chosen, correct) {
  const options = Object.hasOwn(chosen, fileOf(table)) ? chosen[fileOf(table)] : BLANK;
  const isUnread = report.unread.includes(table);
  // A correction shows at once, before the files have been read with it.
  const used = { ...table.used, ...options.columns };

  function meaningOf(header) {
    if (options.attributes.includes(header)) return ATTRIBUTE;
    const names = [...Object.keys(options.columns), ...Object.keys(used)].filter((one) => !one.startsWith("attributes."));
    return (!options.ignored_columns.includes(header) && names.find((one) => used[one] === header)) || UNUSED;
  }
  function mean(header, name) {
    const others = (headers) => headers.filter((one) => one !== header);
    const columns = Object.fromEntries(Object.entries(options.columns).filter(([, own]) => own !== header));
    correct(table, {
      ...options,
      columns: [UNUSED, ATTRIBUTE].includes(name) ? columns : { ...columns, [name]: header },
      ignored_columns: [...others(options.ignored_columns), ...(name === UNUSED ? [header] : [])],
      attributes: [...others(options.attributes), ...(name === ATTRIBUTE ? [header] : [])],
    });
  }
  // Another kind's fields are offered too, since the kind follows from the columns.
  const own = fields[table.kind];
  const foreign = [...new Set(Object.values(fields).flatMap((kind) => kind.required))].filter((name) => !own.all.includes(name));
  const names = isUnread ? [...new Set([...own.all, ...Object.values(fields).flatMap((kind) => kind.all)])] : [...own.all, ...foreign];
  const choices = {
    [UNUSED]: isUnread ? "Work it out" : "Not stored",
    ...(["people", "completions"].includes(table.kind) && { [ATTRIBUTE]: "An attribute, for rules and filters" }),
    ...Object.fromEntries(names.map((name) => [name, wordsFor(name)])),
  };
  const columns = headersOf(table).sort((a, b) => a.localeCompare(b)).map((header) => {
    const box = choice(text(header), { get: () => meaningOf(header), set: (name) => mean(header, name) }, choices);
    box.classList.toggle("unused", !meaningOf(header));
    return box;
  });
  const training = field("Or the one training that all of it is about", { get: () => options.training_id ?? "", set() {} });
  training.addEventListener("change", ({ target }) => correct(table, { ...options, training_id: target.value.trim() || null }));
  return card([text(table.place), isUnread ? badge("Not understood", "bad") : badge(capital(table.kind), "accent")],
    isUnread ? `It may be a table of ${table.kind}, which needs: ${own.required.map(wordsFor).join(", ")}. If it is another kind, name its id first.` : "Only the columns that have a meaning here are stored.",
    isUnread && h("p.notice", text(problemWith(table, report.errors))),
    table.unused_statuses.length > 0 && h("p.notice", "These look like a status, but are not used as one: ", text(table.unused_statuses.join(", ")), "."),
    h(".meanings", columns, table.kind === "completions" && (isUnread || options.training_id) && training));
}
