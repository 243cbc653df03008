import { badge, card, code, empty, heading, link, namedTraining, stat, text } from "../parts/basics.js";
import { bars, trainingBar } from "../parts/charts.js";
import { COUNTED_TRAINING, DUTY, PERSON } from "../parts/columns.js";
import { h } from "../parts/dom.js";
import { field, filters, inAddress } from "../parts/fields.js";
import { LEAST_FOR_PERCENT, number, outOf, people, share } from "../parts/format.js";
import { column, list, numberColumn, servedList } from "../parts/list.js";
import { get } from "../shell/api.js";
import { feed, pageFeed } from "../shell/live.js";
import { teamSkills } from "./skills.js";

export function page() {
  const typed = inAddress("q");
  return h("div", heading("Browse", "Projects"),
    card("The largest first", null, filters(field("Name", typed, { type: "search" })), servedList({
      name: "By size", path: ["projects"], field: "projects", query: () => ({ q: typed.get() }),
      about: () => typed.get() && `Matching “${typed.get()}”.`,
      columns: [
        column("Project", (one) => one.project_id, (one) => link("projects", one.project_id)),
        column("Groups", (one) => one.groups.join(", ")),
        numberColumn("Mandatory trainings", (one) => one.mandatory),
        numberColumn("People", (one) => one.people),
      ],
      none: () => (typed.get() ? empty("Nothing matches") : empty("No projects yet", "Import a file with the columns ", code("learner_id, project_id, started_at"), ".")),
    })));
}

export async function detail(id) {
  const project = await pageFeed(() => get(["projects", id]));
  const skills = feed(() => get(["projects", id, "skills"]));
  return h("div",
    project.show((own) => [heading("Project", own.project_id, own.groups.map((one) => badge(text(one.group)))), figures(own)]),
    h(".grid",
      h(".stack", project.show(mandatory, (own) => own.mandatory), project.show(taken)),
      h(".stack", card("Skill gaps", null, project.show(cover), skills.show(teamSkills)), project.show(members, (own) => own.members))));
}

function figures({ people: size, compliant, mandatory: all }) {
  const isAsked = all.some((one) => one.people);
  return h(".stats",
    stat("Team", people(size), size && size < LEAST_FOR_PERCENT ? "a small team, so figures are counts" : "on the project now"),
    isAsked ? stat("Up to date", share(compliant, size), "hold all mandatory training") : stat("Up to date", "–", "nothing is required of anyone"),
    stat("To follow up", people(size - compliant), "lack mandatory training"));
}

const mandatory = (all) =>
  card("Mandatory training", "The project's own, and what rules ask of its people", all.length
    ? all.map(requirement)
    : empty("Nothing is mandatory here", "Add a rule for this project, or list it under ", code("mandatory"), " in the project's record."));

function requirement(one) {
  const held = one.people - one.lacking;
  const value = one.retired ? "Nobody is asked for it" : `${outOf(held, one.people)} hold it`;
  return h(".requirement",
    bars([{ label: namedTraining(one), fraction: held / (one.people || 1), value, tone: "good" }]),
    one.lacking > 0 && [
      h("h3", `${number(one.lacking)} ${one.lacking > 1 ? "lack" : "lacks"} `, text(one.title)),
      list({
        name: `Who lacks ${one.title} (${one.training_id})`, size: 5, columns: [...PERSON, ...DUTY],
        rows: one.learners.map((own) => ({ ...own, status: own.lapsed ? "expired" : "missing" })),
      }),
    ]);
}

const taken = ({ taken: rows, people: size }) =>
  card("What the team has taken", "By today's members, on any project", list({
    name: "What the team has taken", rows, size: 10, columns: COUNTED_TRAINING,
    draw: (some) => bars(some.map((one) => trainingBar(one, size, outOf(one.people, size)))),
    none: empty("No completions yet"),
  }));

const cover = ({ groups, people: size }) =>
  groups.length > 0 && size > 0 && [
    h("h3", "People with a training in each of the project's groups"),
    bars(groups.map((one) => ({ label: text(one.group), fraction: one.people / size, value: outOf(one.people, size) }))),
  ];

const members = (rows) =>
  card("People", null, list({
    name: "People", rows, size: 10,
    columns: [...PERSON, column("Role", (one) => one.role), numberColumn("Completed", (one) => one.completions)],
    none: empty("Nobody is on this project now"),
  }));
