// A learner's history from left to right: the project that they were on, and each completion.
import { h } from "./dom.js";
import { day, month } from "./format.js";
import { address, card, text } from "./parts.js";

/** The current project is the latest that was joined and not left. */
function spells(events, until) {
  const all = [];
  let held = [];
  for (const event of events.filter((one) => one.type === "project.changed")) {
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

export function career({ total, events: latestFirst, titles }) {
  if (latestFirst.length < 2) return null;
  const events = latestFirst.toReversed();
  const from = +new Date(events[0].at);
  const until = Math.max(Date.now(), +new Date(events.at(-1).at));
  const place = (time) => (100 * (new Date(time) - from)) / (until - from);
  const projects = spells(events, until).map((spell) =>
    h("a.spell", {
      href: address("projects", spell.project),
      title: `${spell.project}, from ${day(spell.from)}`,
      style: { left: `${place(spell.from)}%`, right: `${100 - place(spell.until)}%` },
    }, text(spell.project)));
  const completions = events.filter((one) => one.type === "training.completed").map((one) =>
    h("span.dot", { title: `${titles[one.training_id]}, ${day(one.at)}`, style: { left: `${place(one.at)}%` } }));
  if (!projects.length && !completions.length) return null;
  const lane = (name, marks) => marks.length > 0 && [h("span.note", name), h(".lane", marks)];
  return card("Timeline", total > events.length && `From ${day(from)}. Earlier events are under History.`,
    h(".career", lane("Project", projects), lane("Completed", completions),
      h(".labels.note", h("span", month(from)), h("span", month((from + until) / 2)), h("span", "Today"))));
}
