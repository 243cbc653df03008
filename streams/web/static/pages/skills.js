import { card, code, empty, text } from "../parts/basics.js";
import { bars, skillChart } from "../parts/charts.js";
import { h } from "../parts/dom.js";
import { chance, count, likely, number, outOf, people, percent } from "../parts/format.js";
import { column, list, numberColumn } from "../parts/list.js";

const SKILL = [column("Skill", (one) => one.skill), column("Chance of a right answer", (one) => percent(one.chance))];
const ANSWERS = numberColumn("Answers", (one) => one.answers);
const range = (estimate) => likely(estimate).map(percent).join(" to ");
const howToMeasure = () =>
  ["Skills are estimated from quiz results. Import answers with a ", code("skills"), " column, or forward xAPI scores."];

export function skillsOverTime({ skills }, histories) {
  const points = new Map(histories.skills.map((one) => [one.skill, one.points]));
  const traced = skills.filter((skill) => points.has(skill.skill)).sort((a, b) => b.answers - a.answers);
  const panel = (skill) =>
    h("div",
      h(".line", h("span.name", text(skill.skill)), h("strong.figure", percent(skill.chance))),
      h("p.note", `Likely ${range(skill)} · ${skill.answers ? count(skill.answers, "answer") : "not tested"}`),
      skillChart(skill, points.get(skill.skill)));
  return card("Skills over time",
    traced.length > 0 && "The chance of a right answer to a typical question. The band is the likely range (80%).",
    list({
      name: "Skills", rows: traced, size: 6, columns: [...SKILL, column("Likely", range), ANSWERS],
      draw: (some) => h(".skills", some.map(panel)),
      none: empty("No skills measured yet", howToMeasure()),
    }));
}

export function skillGaps({ skills, targets_from: source, note }) {
  const aimed = skills.filter((skill) => skill.target !== null);
  if (!aimed.length && !note) return null;
  const title = source === "project" ? "Gap to the project's needs" : "Gap to the goal";
  const bar = (skill) => ({
    label: text(skill.skill),
    note: !skill.answers && "not tested",
    fraction: skill.chance,
    mark: chance(skill.target),
    tone: skill.gap ? "accent" : "good",
    value: skill.gap ? `${percent(skill.chance)} → ${percent(chance(skill.target))}` : "Reached",
  });
  const columns = [...SKILL, column("To reach", (one) => percent(chance(one.target))), ANSWERS];
  return card(title, note ? text(note) : "The widest first. The mark is the level to reach.",
    aimed.length > 0 && list({ name: title, rows: aimed, size: 3, columns, draw: (some) => bars(some.map(bar)) }));
}

export function teamSkills({ people: size, tested, examined, least_people: least, skills }) {
  if (!tested) return empty("Nobody here has been tested", howToMeasure());
  const reach = `${outOf(tested, size)} have answered questions${examined < tested ? `; this is a sample of ${number(examined)}` : ""}.`;
  if (!skills.length) {
    return empty("Too few results to speak for the team", `${reach} A skill shows once ${people(least)} have been tested on it.`);
  }
  const bar = (one) => ({
    label: text(one.skill),
    note: `${number(one.people)} tested`,
    fraction: one.chance,
    tone: one.chance < 0.5 ? "warn" : "accent",
    value: percent(one.chance),
  });
  return h("div",
    h("h3", "Tested skills, weakest first"),
    h("p.note", `The mean chance of a right answer, among those tested only. ${reach}`),
    list({
      name: "Tested skills", rows: skills, size: 6, columns: [...SKILL, numberColumn("Tested", (one) => one.people)],
      draw: (some) => bars(some.map(bar)),
    }));
}
