import { get } from "./api.js";
import { h } from "./dom.js";
import { LEAST_FOR_PERCENT, number, outOf, people, share } from "./format.js";
import { badge, bars, card, code, empty, folded, heading, later, link, stat, table, text, trainingBars, trainingLink } from "./parts.js";
import { teamSkills } from "./skills.js";

export async function projectPage(id) {
  const project = await get(["projects", id]);
  const size = project.people;
  const top = heading("Project", project.project_id, project.groups.map((one) => badge(text(one.group))));
  if (!size) {
    return h("div", top, card("The team", null, empty("Nobody is on this project now",
      "Import allocations, or post a ", code("project.changed"), " event.")));
  }
  const due = project.mandatory.filter((one) => !one.retired).length;
  const ofTeam = (one) => outOf(one.people, size);
  return h("div", top,
    h(".stats",
      stat("Team", people(size), size < LEAST_FOR_PERCENT ? "a small team, so figures are counts" : "on the project now"),
      due
        ? stat("Up to date", share(project.compliant, size), "hold all mandatory training")
        : stat("Up to date", "–", "no training is mandatory"),
      stat("To follow up", due ? people(size - project.compliant) : "–", "lack mandatory training")),
    h(".grid",
      h(".stack",
        card("Mandatory training", "Who has not completed it, or has let it run out", project.mandatory.length
          ? project.mandatory.map((one) => requirement(one, one.people))
          : empty("Nothing is mandatory here", "List it under ", code("mandatory"), " in a ", code("project.upserted"), " event.")),
        card("What the team has taken", "By today's members, on any project", project.taken.length
          ? trainingBars(project.taken, size, ofTeam)
          : empty("No completions yet", "Import a completion report with ", code("trainrec run"), "."))),
      h(".stack",
        card("Skill gaps", null,
          project.groups.length > 0 && [
            h("h3", "People with a training in each of the project's groups"),
            bars(project.groups.map((one) => ({ label: text(one.group), fraction: one.people / size, value: ofTeam(one) }))),
          ],
          later(get(["projects", id, "skills"]).then(teamSkills))),
        card("People", project.members.length < size && `The first ${number(project.members.length)}, by id`,
          folded(project.members, 8, (some) => table(["Learner", "Role", "#Completed"],
            some.map((one) => [link("learners", one.learner_id), text(one.role ?? ""), number(one.completions)])))))));
}

function requirement(one, size) {
  const chip = ({ learner_id: learner, lapsed }) => badge([link("learners", learner), lapsed && " · ran out"], lapsed ? "warn" : "plain");
  const unnamed = one.lacking - one.learners.length;
  return h(".requirement",
    bars([{
      label: [trainingLink(one), one.retired && badge("Retired", "warn")],
      fraction: 1 - one.lacking / size,
      value: `${outOf(size - one.lacking, size)} hold it`,
      tone: "good",
    }]),
    folded(one.learners, 12, (some) => h(".facts", some.map(chip)), unnamed ? `Show the first ${number(one.learners.length)} of ${number(one.lacking)}` : undefined));
}
