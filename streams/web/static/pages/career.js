// A learner's history from left to right: the project that they were on, and each completion.
import { card, text } from "../parts/basics.js";
import { h } from "../parts/dom.js";
import { day, month, now } from "../parts/time.js";

/** The current project is the latest that was joined and not left. */
function spells(events, until) {
  const all = [];
  let held = [];
  for (const event of events.filter((one) => ["project.changed", "learner.deactivated"].includes(one.type))) {
    const { project_id: joined, ended_project_id: left } = event;
    held = joined || left ? held.filter((one) => one !== left && one !== joined) : [];
    if (joined) held.push(joined);
    const [project, last] = [held.at(-1), all.at(-1)];
    if (project === last?.project) continue;
    if (last) last.until = +new Date(event.at);
    all.push({ project, from: +new Date(event.at), until });
  }
  return all.filter((spell) => spell.project);
}

export function career({ events: latestFirst, titles }) {
  if (latestFirst.length < 2) return null;
  const events = latestFirst.toReversed();
  const from = +new Date(events[0].at);
  const until = Math.max(now(), +new Date(events.at(-1).at));
  const place = (time) => (100 * (new Date(time) - from)) / (until - from);
  const projects = spells(events, until).map((spell) =>
    h("span.spell", {
      title: `${spell.project}, from ${day(spell.from)}`,
      style: { left: `${place(spell.from)}%`, right: `${100 - place(spell.until)}%` },
    }, text(spell.project)));
  const completions = events.filter((one) => one.type === "training.completed").map((one) =>
    h("span.dot", { title: `${titles[one.training_id]}, ${day(one.at)}`, style: { left: `${place(one.at)}%` } }));
  if (!projects.length && !completions.length) return null;
  const lane = (name, marks) => marks.length > 0 && [h("span.note", name), h(".lane", marks)];
  return card("Timeline", null,
    h(".career", lane("Project", projects), lane("Completed", completions),
      h(".labels.note", h("span", month(from)), h("span", month((from + until) / 2)), h("span", until > now() ? day(until) : "Today"))));
}
