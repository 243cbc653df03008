// One person: who they are, what is due, what they did and what comes next.
import { address, badge, card, definitions, heading, joined, link, nameOf, text } from "../parts/basics.js";
import { DUTY, PERSON, STANDING, TRAINING, managerLink } from "../parts/columns.js";
import { h } from "../parts/dom.js";
import { keyWords } from "../parts/fields.js";
import { capital, count, people } from "../parts/format.js";
import { column, dateColumn, list } from "../parts/list.js";
import { get } from "../shell/api.js";
import { feed, pageFeed } from "../shell/live.js";
import { aim, listCard, loadAdvice, pathCard, whatIfCard } from "./advice.js";
import { career } from "./career.js";
import { historyCard, wholeHistory } from "./history.js";
import { skillGaps, skillsOverTime } from "./skills.js";

export async function personPage(id) {
  const advice = feed(() => loadAdvice(id));
  const history = feed(() => wholeHistory(id));
  const skills = feed(() => Promise.all([get(["learners", id, "skills"]), get(["learners", id, "skills", "history"])]));
  const team = feed(() => get(["learners"], { manager_id: id }));
  const person = await pageFeed(() => get(["learners", id]));
  return h("div",
    person.show(top),
    h(".grid.sided",
      h(".stack",
        person.show(due, (own) => own.due),
        person.show(started, (own) => own.started),
        team.show((found) => teamCard(id, found.learners)),
        history.show(career),
        h(".grid", h(".stack.filled", advice.show(listCard), skills.show(skillGaps, ([today]) => today)), advice.show(pathCard)),
        skills.show((both) => skillsOverTime(...both))),
      h(".stack", person.show(profile), whatIfCard(advice), history.show(historyCard))));
}

const top = (person) =>
  heading("Person", nameOf(person),
    !person.active && badge("Left the organisation", "warn"),
    person.role && badge(text(person.role)),
    person.goal && badge(["Goal: ", text(aim(person.goal))], "accent"),
    badge(`${count(person.completions, "training")} completed`));

const profile = (person) =>
  card("Profile", null, definitions([
    ["Id", text(person.learner_id)],
    ["E-mail", person.email && text(person.email)],
    ["Manager", managerLink(person)],
    ["Projects", person.project_ids.length && joined(person.project_ids.toReversed().map((one) => link("projects", one)))],
    ["Language", person.language && text(person.language)],
    ...Object.entries(person.attributes).map(([key, value]) => [text(capital(keyWords(key))), text(value)]),
  ]));

const due = (rows) =>
  rows.length
    ? card("Due", "Required training that they lack, or are about to lose", list({ name: "Due", rows, size: 10, columns: [...TRAINING, ...DUTY] }))
    : card("Due", "Nothing. They hold all that is required of them.");

const started = (rows) =>
  rows.length > 0 && card("Started", "Begun and not finished", list({
    name: "Started", rows, size: 5,
    columns: [...TRAINING, dateColumn("Last worked on", (one) => one.at), column("Status", (one) => (one.is_stale ? "Dormant" : "Under way"))],
  }));

function teamCard(id, rows) {
  const lacking = rows.filter((one) => one.lacking).length;
  const chase = h("a", { href: address("compliance", "", { manager_id: id }) }, "See what is due");
  return rows.length > 0 && card("Team", [`${people(rows.length)} ${rows.length > 1 ? "report" : "reports"} to them; ${lacking || "none"} ${lacking === 1 ? "lacks" : "lack"} required training. `, chase],
    list({ name: "Team", rows, size: 10, columns: [...PERSON, ...STANDING] }));
}
