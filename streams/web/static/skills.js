import { skillChart } from "./charts.js";
import { h } from "./dom.js";
import { chance, count, likely, outOf, people, percent } from "./format.js";
import { bars, code, empty, folded, text } from "./parts.js";

const range = (estimate) => likely(estimate).map(percent).join(" to ");
const howToMeasure = ["Skills are estimated from quiz results. Import answers with a ", code("skills"), " column, or forward xAPI scores."];

export function learnerSkills({ at, skills, gaps }) {
  const span = [Math.min(...skills.map((skill) => +new Date(skill.history[0]?.at ?? at))), +new Date(at)];
  const panel = (skill) =>
    h("div",
      h(".line", h("span.name", text(skill.skill)), h("strong.figure", percent(chance(skill.mean)))),
      h("p.note", `Likely ${range(skill)} · ${skill.answers ? count(skill.answers, "answer") : "not tested"}`),
      skillChart(skill, span));
  return h("div",
    skills.length ? folded(skills, 6, (some) => h(".skills", some.map(panel))) : empty("No skills measured yet", howToMeasure),
    gaps.length > 0 && [
      h("h3", "Gap to the goal"),
      bars(gaps.map((gap) => ({
        label: text(gap.skill),
        note: `likely ${range(gap)}`,
        fraction: Math.min(chance(gap.mean) / chance(gap.target), 1),
        tone: gap.mean >= gap.target ? "good" : "accent",
        value: `${percent(chance(gap.mean))} now, goal ${percent(chance(gap.target))}`,
      }))),
    ]);
}

export function teamSkills({ tested, examined, least_tested: least, skills }) {
  if (!tested) return empty("Nobody here has been tested", howToMeasure);
  if (!skills.length) {
    return empty("Too few results to speak for the team",
      `${outOf(tested, examined)} have answered questions. A skill shows once ${people(least)} have been tested on it.`);
  }
  return h("div",
    h("h3", "Tested skills, weakest first"),
    h("p.note", `The mean chance of a correct answer, among those tested only: ${outOf(tested, examined)} people.`),
    folded(skills, 6, (some) => bars(some.map((one) => ({
      label: text(one.skill),
      note: `${one.people} tested`,
      fraction: one.chance,
      tone: one.chance < 0.5 ? "warn" : "accent",
      value: percent(one.chance),
    })))));
}
