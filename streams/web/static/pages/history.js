// A learner's events, the latest first.
import { card, empty, link, text } from "../parts/basics.js";
import { h, redraw } from "../parts/dom.js";
import { count, outOf, percent, sum } from "../parts/format.js";
import { column, dateColumn, list } from "../parts/list.js";
import { day } from "../parts/time.js";
import { get } from "../shell/api.js";
import { recall, remember } from "../shell/memory.js";

const SHOWN = 12;

export async function wholeHistory(id) {
  const whole = { events: [], titles: {} };
  for (;;) {
    const { total, events, titles } = await get(["learners", id, "history"], { offset: whole.events.length, limit: 2000 });
    whole.events.push(...events);
    whole.titles = { ...whole.titles, ...titles };
    if (!events.length || whole.events.length >= total) return whole;
  }
}

export function historyCard({ events, titles }) {
  const all = merged(events).map((own) => ({ at: own[0].at, events: own.length, ...describe(own, titles) }));
  // Passed answers and views outnumber the rest, and would push project changes out of sight.
  const [minor, major] = [all.filter((one) => one.tone === "minor"), all.filter((one) => one.tone !== "minor")];
  const hasChoice = minor.length > 0 && major.length > 0 && all.length > SHOWN;
  const box = h("div");
  function draw() {
    const isWhole = !hasChoice || recall("history details", false);
    redraw(box, list({
      name: "History", rows: isWhole ? all : major, size: SHOWN,
      about: () => (isWhole ? "" : "Without passed answers and views."),
      columns: [dateColumn("Date", (one) => one.at), column("What", (one) => plain(one.what)), column("Detail", (one) => plain(one.note))],
      draw: (some) => h("ol.timeline", some.map(entry)),
      none: empty("No events stand", "All were withdrawn. New ones will show here."),
    }));
  }
  function toggle({ target }) {
    remember("history details", target.checked);
    draw();
  }
  draw();
  const details = h("input", { type: "checkbox", checked: recall("history details", false) && "", onchange: toggle });
  return card("History", count(events.length, "event"),
    hasChoice && h("label.toggle.note", details, `Include ${count(sum(minor, "events"), "passed answer or view", "passed answers and views")}`), box);
}

const plain = (content) => h("span", content).textContent;

const entry = ({ at, tone, what, note }) =>
  h(`li.${tone}`, h(".name", what), h("p.note", h("time", { datetime: at }, day(at)), note && [" · ", note]));

/** One day's answers that follow each other are one line, and so is leaving a project for the next. */
function merged(events) {
  const lines = [];
  for (const event of events) {
    const last = lines.at(-1);
    const isAlike = last?.[0].type === event.type && day(last[0].at) === day(event.at);
    const isMove = event.type === "project.changed" && !event.project_id && last?.length === 1 && last[0].project_id && !last[0].ended_project_id;
    if (isAlike && (isMove || event.type === "assessment.result")) last.push(event);
    else lines.push([event]);
  }
  return lines;
}

function describe(events, titles) {
  const [event] = events;
  const line = (tone, what, note) => ({ tone, what, note });
  const training = () => link("trainings", event.training_id, titles[event.training_id]);
  switch (event.type) {
    case "training.completed":
      return line("done", training(), "completed");
    case "training.started":
      return line("plain", training(), "started");
    case "training.dismissed":
      return line("plain", training(), "dismissed");
    case "resource.viewed":
      return line("minor", training(), `viewed ${percent(event.fraction)}`);
    case "recommendation.shown":
      return line("minor", `Was shown ${count(event.training_ids.length, "training")}`);
    case "assessment.result": {
      const skills = [...new Set(events.flatMap((answer) => answer.skills ?? []))];
      const topic = skills.length > 2 ? count(skills.length, "skill") : skills.join(" and ");
      const failures = events.filter((answer) => !answer.passed).length;
      const outcome = failures ? `${outOf(failures, events.length)} failed` : "passed";
      return line(failures ? "failed" : "minor", [count(events.length, "answer"), topic && [" on ", text(topic)]], outcome);
    }
    case "project.changed": {
      const ended = events.at(-1).ended_project_id;
      const left = ended && link("projects", ended);
      if (!event.project_id) return line("move", left ? ["Left project ", left] : "Left all projects");
      const joined = link("projects", event.project_id);
      return line("move", left ? ["Moved from ", left, " to ", joined] : ["Joined project ", joined], event.role && text(event.role));
    }
    case "goal.set": {
      const goal = event.role ?? event.skills.join(", ");
      return line("goal", goal ? ["Set the goal ", text(goal)] : "Cleared their goal");
    }
    case "learner.deactivated":
      return line("move", "Left the organisation");
    case "learner.upserted":
      return line("plain", "Their profile was recorded");
    default:
      return line("plain", event.type);
  }
}
