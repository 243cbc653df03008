// What needs a person: dead letters to mend, gaps in the input, and the catalogue's problems.
import { card, disclosure, empty, heading, quietButton, text } from "../parts/basics.js";
import { TIME } from "../parts/columns.js";
import { h } from "../parts/dom.js";
import { capital, count } from "../parts/format.js";
import { column, list, servedList } from "../parts/list.js";
import { save } from "../parts/saving.js";
import { day, moment } from "../parts/time.js";
import { get, mayManage, request } from "../shell/api.js";
import { feed } from "../shell/live.js";
import { recall, remember } from "../shell/memory.js";

const LETTER = [TIME, column("Source", (one) => one.source), column("Problem", (one) => one.error), column("Input", (one) => one.payload)];

export async function page() {
  const attention = feed(() => get(["attention"]));
  const held = feed(() => get(["dead-letters"], { limit: 0 }));
  const [outcome, canChange] = [h("div", { role: "status" }), await mayManage()];

  /** A failure shows beside the letter, and success above the list that it has left. */
  const change = (method, parts, body, done, place) =>
    save(outcome, async () => {
      await request(method, ["dead-letters", ...parts], { body });
      if (parts.length) remember(`mended ${parts[0]}`, null);
      return done;
    }, place);
  const dropAll = (total) =>
    confirm(`Drop all ${count(total, "dead letter")}? They cannot be mended afterwards.`) && change("DELETE", [], undefined, "All were dropped.");
  return h("div", heading("Rejected and missing input", "Needs attention"),
    h(".stack",
      card("Dead letters", "Input that was rejected. Mend an export's row at its source too, or it returns with the next import.", outcome,
        servedList({
          name: "Dead letters", path: ["dead-letters"], field: "letters", size: 10, columns: LETTER,
          draw: (rows) => h("ul.letters", rows.map((one) => letter(one, canChange && change))),
          none: empty("No dead letters", "Everything that was sent has been applied or dealt with."),
        }),
        held.show(({ total, lost }) => [
          lost > 0 && h("p.notice", `${count(lost, "older letter")} had to make room, and cannot be shown.`),
          canChange && total + lost > 1 && h("p.actions", quietButton("Drop all", () => dropAll(total))),
        ])),
      attention.show(gaps, (own) => [own.silent_since, own.incidents]),
      attention.show(catalogue, (own) => own.catalog_problems)));
}

function letter({ id, at, source, error, payload }, change) {
  const problem = h("div");
  const input = h("textarea", {
    rows: 4, spellcheck: "false", readonly: !change && "", oninput: () => remember(`mended ${id}`, input.value),
  }, recall(`mended ${id}`, payload));
  const drop = change && quietButton("Drop", () => change("DELETE", [id], undefined, "It was dropped.", problem));
  function send(event) {
    event.preventDefault();
    change("POST", [id], { payload: input.value }, "It was sent again, and applied.", problem);
  }
  return h("li",
    h(".name", text(error)),
    h("p.note", text(source), " · ", moment(at)),
    payload
      ? disclosure(`letter ${id}`, change ? "Mend it" : "Show it", h("form.form", { onsubmit: send },
        h("label.field", h("span", "The input, as JSON"), input),
        change && h(".actions", h("button.button", "Send again"), drop)))
      : drop,
    problem);
}

const gaps = ([silentSince, incidents]) =>
  card("Gaps in the input, and other incidents", "Lost input, changed topics and failed work: this process's last 50.",
    silentSince && h("p.notice", `The latest learner event is from ${day(silentSince)}. Check that the LMS or the nightly import still sends.`),
    list({ name: "Incidents", rows: incidents, size: 10, columns: [TIME, column("What happened", (one) => one.text)], none: h("p.note", "No incidents.") }));

const catalogue = (rows) =>
  card("Catalogue problems", "Mend these in the catalogue or the rules, and they go by themselves.",
    list({ name: "Catalogue problems", rows, size: 10, columns: [column("Problem", capital)], none: h("p.note", "None.") }));
