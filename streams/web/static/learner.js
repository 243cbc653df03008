import { get } from "./api.js";
import { career } from "./career.js";
import { h } from "./dom.js";
import { count, day } from "./format.js";
import { badge, card, code, empty, heading, link, text } from "./parts.js";
import { skillGaps, skillsOverTime } from "./skills.js";
import { timeline } from "./timeline.js";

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
  goal: "they set a goal",
  dismissal: "they dismissed a training",
  retraction: "an earlier event was withdrawn",
  expiry: "a completion ran out",
  retirement: "a training was retired",
  catalog_change: "the catalogue's rules changed",
};

export async function learnerPage(id) {
  const ask = (...parts) => get(["learners", id, ...parts]);
  const [learner, list, path, history, skills, skillHistory] = await Promise.all(
    [ask(), ask("next-trainings"), ask("path"), get(["learners", id, "history"], { limit: 500 }),
      ask("skills"), ask("skills", "history")]);
  const actual = () => adviceCards(list, path, skillGaps(skills));
  const advice = h(".slot", actual());
  return h("div",
    heading("Learner", learner.learner_id,
      !learner.active && badge("Left the organisation", "warn"),
      learner.role && badge(text(learner.role)),
      learner.project_id && badge(["Project ", link("projects", learner.project_id)]),
      learner.goal && badge(["Goal: ", text(aim(learner.goal))], "accent"),
      badge(`${count(learner.completions, "training")} completed`)),
    h(".grid.sided",
      h(".stack",
        career(history),
        h(".grid", advice),
        skillsOverTime(skills, skillHistory)),
      h(".stack",
        whatIf(id, advice, actual),
        card("History", count(history.total, "event"), timeline(id, history)))));
}

const aim = (goal) => goal.role ?? goal.skills.join(", ");
const nothingLeft = () => empty("Nothing is left to offer", "Add trainings to the catalogue with ", code("trainrec run trainings.csv"), ".");

function adviceCards(list, path, gaps, supposed = null) {
  const flag = () => supposed && badge(["If on ", text(supposed)], "warn");
  const target = aim(path.goal) || (path.goal.project_id && `project ${path.goal.project_id}`);
  const change = path.cause === "query"
    ? "Planned just now. It has not been sent to the learner."
    : path.cause === "backfill"
      ? `Planned when their history up to ${day(path.at)} was imported.`
      : `Last changed on ${day(path.at)}, because ${CAUSES[path.cause]}.`;
  return [
    h(".stack.filled",
      card(["Next trainings", flag()], "Best first, each with its reason", list.trainings.length
        ? h("ol.steps", list.trainings.map((one) => step({ ...one, id: one.training_id })))
        : nothingLeft()),
      gaps),
    card(["Learning path", flag()], target ? ["Towards ", text(target)] : "In the order to take them",
      path.steps.length ? [h("ol.steps.path", path.steps.map((one) => (one.kind === "question" ? check(one) : step(one)))), !supposed && h("p.cause", change)] : nothingLeft()),
  ];
}

const step = (one) =>
  h("li",
    h(".name", link("trainings", one.id, one.title), one.mandatory && badge("Mandatory", "warn")),
    h("p.note", text(one.reason)));

const check = (one) => h("li.check.note", text(one.reason), " · ", text(one.title));

function whatIf(id, advice, actual) {
  const options = h("datalist", { id: "projects" });
  const input = h("input", { list: "projects", placeholder: "Project", "aria-label": "Project", required: "", autocomplete: "off", oninput: suggest, onfocus: suggest });
  const outcome = h("p.note", { role: "status" });

  async function suggest() {
    const found = await get(["search"], { q: input.value }).catch(() => ({ projects: [] }));
    options.replaceChildren(...found.projects.map((one) => h("option", { value: one.project_id }, one.groups.join(", "))));
  }
  function restore(message = "") {
    advice.replaceChildren(...actual());
    outcome.replaceChildren(message);
  }
  async function submit(event) {
    event.preventDefault();
    try {
      const moved = await get(["learners", id, "what-if"], { project_id: input.value });
      advice.replaceChildren(...adviceCards(moved.next_trainings, moved.path, null, input.value));
      outcome.replaceChildren("Nothing was changed. ", h("button.more", { onclick: () => restore() }, "Back to today"));
    } catch (error) {
      restore(error.status === 404 ? "There is no such project. Pick one from the suggestions." : error.message);
    }
  }
  return card("What if they moved?", "Preview the list and path on another project",
    h("form.inline", { onsubmit: submit }, input, options, h("button.button", "Preview")), outcome);
}
