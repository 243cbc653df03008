import { get } from "./api.js";
import { h } from "./dom.js";
import { count, day, outOf, percent } from "./format.js";
import { empty, link, text } from "./parts.js";

const FIRST_SHOWN = 14;
const isDetail = ({ type }) => type === "assessment.result" || type === "resource.viewed" || type === "recommendation.shown";
const MORE_SHOWN = 100;

/** A learner's events, the latest first. Earlier pages are fetched as the reader asks. */
export function timeline(id, { total, events, titles }) {
  if (!total) return empty("No events stand", "All were withdrawn. New ones will show here.");
  const known = new Map(Object.entries(titles));
  const list = h("ol.timeline");
  const more = h("button.more", { onclick: () => showMore().catch((error) => more.replaceChildren(error.message)) }, "Show earlier");
  // Answers and views outnumber the rest, and would push project changes out of sight.
  const details = h("input", { type: "checkbox", onchange: draw });
  details.checked = events.length <= FIRST_SHOWN || events.every(isDetail);
  let shown = FIRST_SHOWN;

  function draw() {
    const all = moments(events.filter((event) => details.checked || !isDetail(event)));
    list.replaceChildren(...all.slice(0, shown).map((moment) => entry(moment, known)));
    more.hidden = all.length <= shown && events.length >= total;
  }
  async function showMore() {
    shown += MORE_SHOWN;
    if (events.length < total) {
      more.disabled = true;
      const page = await get(["learners", id, "history"], { offset: events.length, limit: 1000 }).finally(() => (more.disabled = false));
      events = [...events, ...page.events];
      total = page.total;
      for (const [training, title] of Object.entries(page.titles)) known.set(training, title);
    }
    draw();
  }
  draw();
  const mayHaveDetails = events.some(isDetail) || events.length < total;
  return [mayHaveDetails && h("label.toggle.note", details, "Include answers and views"), list, more];
}

/** Answers that follow each other are one moment, and so is leaving a project for the next. */
function moments(events) {
  const merged = [];
  for (const event of events) {
    const last = merged.at(-1);
    if (event.type === "assessment.result") {
      if (last?.answers) last.answers.push(event);
      else merged.push({ ...event, answers: [event] });
    } else if (event.type === "project.changed" && !event.project_id && last?.project_id && !last.ended_project_id && day(last.at) === day(event.at)) {
      last.ended_project_id = event.ended_project_id;
    } else {
      merged.push({ ...event });
    }
  }
  return merged;
}

function entry(moment, titles) {
  const training = () => link("trainings", moment.training_id, titles.get(moment.training_id));
  const item = (tone, what, note) => h(`li.${tone}`, h(".name", what), h("p.note", when(moment), note && [" · ", note]));
  switch (moment.type) {
    case "training.completed":
      return item("done", training(), "completed");
    case "resource.viewed":
      return item("minor", training(), `viewed ${percent(moment.fraction)}`);
    case "training.dismissed":
      return item("minor", training(), "dismissed");
    case "recommendation.shown":
      return item("minor", `Saw ${count(moment.training_ids.length, "recommendation")}`);
    case "assessment.result": {
      const { answers } = moment;
      const skills = [...new Set(answers.flatMap((answer) => answer.skills ?? []))];
      const topic = skills.length > 2 ? count(skills.length, "skill") : skills.join(" and ");
      const passed = answers.filter((answer) => answer.passed).length;
      return item("minor", [count(answers.length, "answer"), topic && [" on ", text(topic)]], `${outOf(passed, answers.length)} passed`);
    }
    case "project.changed": {
      const left = moment.ended_project_id && link("projects", moment.ended_project_id);
      if (!moment.project_id) return item("move", left ? ["Left project ", left] : "Left all projects");
      const joined = link("projects", moment.project_id);
      return item("move", left ? ["Moved from ", left, " to ", joined] : ["Joined project ", joined], moment.role && text(moment.role));
    }
    case "goal.set": {
      const goal = moment.role ?? moment.skills.join(", ");
      return item("goal", goal ? ["Set the goal ", text(goal)] : "Cleared their goal");
    }
    default:
      return item("move", "Left the organisation");
  }
}

function when(moment) {
  const [first, last] = [day(moment.answers?.at(-1).at ?? moment.at), day(moment.at)];
  return h("time", { datetime: moment.at }, first === last ? last : `${first} to ${last}`);
}
