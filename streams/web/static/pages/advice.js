// A learner's next trainings and path, today or after a move that is only supposed.
import { badge, card, empty, link, quietButton, text } from "../parts/basics.js";
import { h } from "../parts/dom.js";
import { field, inMemory } from "../parts/fields.js";
import { day } from "../parts/time.js";
import { get } from "../shell/api.js";
import { recall, remember } from "../shell/memory.js";

const CAUSES = {
  completion: "they completed a training",
  progress: "they finished a step, and the rest was kept",
  off_path: "they completed a training that was not on the path",
  path_finished: "they finished the previous path",
  project_change: "they changed project",
  assessment: "a new result moved their skills",
  failed_assessment: "they did not pass a check",
  not_ready: "they were not yet ready for the next step",
  view: "they viewed a training",
  start: "they started a training",
  profile: "their profile changed",
  goal: "they set a goal",
  dismissal: "they dismissed a training",
  retraction: "an earlier event was withdrawn",
  expiry: "a completion ran out",
  retirement: "a training was retired",
  catalog_change: "the catalogue's rules changed",
};

export const aim = (goal) => goal.role ?? goal.skills.join(", ");
const nothingLeft = () => empty("Nothing is left to offer", "Import a catalogue with more trainings.");

export async function loadAdvice(id) {
  const project = recall("supposed", "");
  if (project) {
    try {
      const moved = await get(["learners", id, "what-if"], { project_id: project });
      return { list: moved.next_trainings, path: moved.path, supposed: moved.path.goal.project_id };
    } catch (error) {
      if (error.status !== 404) throw error;
    }
  }
  const [list, path] = await Promise.all(["next-trainings", "path"].map((part) => get(["learners", id, part])));
  return { list, path, unknown: project };
}

const flag = (supposed) => supposed && badge(["If on ", text(supposed)], "warn");

export const listCard = ({ list, supposed }) =>
  card(["Next trainings", flag(supposed)], "Best first, each with its reason", list.trainings.length
    ? h("ol.steps", list.trainings.map((one) => step({ ...one, id: one.training_id })))
    : nothingLeft());

export function pathCard({ path, supposed }) {
  const target = aim(path.goal) || (path.goal.project_id && `project ${path.goal.project_id}`);
  const change = {
    query: "Planned just now. It has not been sent to the learner.",
    backfill: `Planned from their history up to ${day(path.at)}.`,
  }[path.cause] ?? `Last changed on ${day(path.at)}, because ${CAUSES[path.cause]}.`;
  return card(["Learning path", flag(supposed)], target ? ["Towards ", text(target)] : "In the order to take them",
    path.steps.length
      ? [h("ol.steps.path", path.steps.map((one) => (one.kind === "question" ? check(one) : step(one)))), !supposed && h("p.cause", change)]
      : nothingLeft());
}

const step = (one) =>
  h("li",
    h(".name", link("trainings", one.id, one.title), one.mandatory && badge("Mandatory", "warn")),
    h("p.note", text(one.reason)));

const check = (one) => h("li.check.note", text(one.reason), " · ", text(one.title));

export function whatIfCard(advice) {
  const options = h("datalist", { id: "projects" });
  const typed = inMemory("project to suppose", "", suggest);

  async function suggest() {
    const { projects } = await get(["projects"], { q: typed.get(), limit: 8 }).catch(() => ({ projects: [] }));
    options.replaceChildren(...projects.map((one) => h("option", { value: one.project_id }, one.groups.join(", "))));
  }
  function suppose(project) {
    remember("supposed", project);
    advice.reload();
  }
  function submit(event) {
    event.preventDefault();
    suppose(typed.get().trim());
  }
  const outcome = ({ supposed, unknown }) => h("p.note",
    supposed && ["Nothing was changed. ", quietButton("Back to today", () => suppose(""))],
    unknown && ["There is no project “", text(unknown), "”. Pick one of the suggestions."],
    !supposed && !unknown && "Type the name of a project.");
  return card("What if they moved?", "Preview the list and path on another project",
    h("form.inline", { onsubmit: submit }, field("Project", typed, { list: "projects", onfocus: suggest }), options, h("button.button", "Preview")),
    h("div", { role: "status" }, advice.show(outcome, ({ supposed, unknown }) => ({ supposed, unknown }))));
}
