// Starting an experiment.
import { card, quietButton, text } from "../parts/basics.js";
import { h, redraw } from "../parts/dom.js";
import { choice, field, inMemory } from "../parts/fields.js";
import { submitter } from "../parts/saving.js";
import { get, sendEvent } from "../shell/api.js";
import { remember } from "../shell/memory.js";

const WEEK_MS = 7 * 86_400_000;
const MOST_ARMS = 4;

export const methodWords = (method) => (method === "none" ? "Only required training" : method);

/** The first of `methods` is the one in service. `outcome` outlasts the form's being made again. */
export function experimentForm(methods, outcome) {
  const box = h("div");
  const blank = { name: "", weeks: "12", starts: "", arms: [{ method: "none", share: "50" }, { method: methods[0], share: "50" }] };
  const draft = Object.fromEntries(Object.entries(blank).map(([name, value]) => [name, inMemory(`experiment ${name}`, value)]));
  const choices = Object.fromEntries(methods.map((one, at) => [one, at ? methodWords(one) : `${one} (in service)`]));

  const ofArm = (at, name) => ({
    get: () => draft.arms.get()[at][name],
    set: (value) => draft.arms.set(draft.arms.get().with(at, { ...draft.arms.get()[at], [name]: value })),
  });
  function resize(size) {
    const arms = [...draft.arms.get(), { method: methods.at(-1) }].slice(0, size);
    draft.arms.set(arms.map((arm) => ({ ...arm, share: String(Math.floor(100 / size)) })));
    draw();
  }
  function draw() {
    const arms = draft.arms.get();
    redraw(box, h("form.form", { onsubmit: submit },
      h(".filters",
        field("Name", draft.name, { required: "" }),
        field("Starts (00:00 UTC; now, if empty)", draft.starts, { type: "date", max: "9999-12-31" }),
        field("Weeks", draft.weeks, { type: "number", min: 1, max: 520, required: "" })),
      h(".form", arms.map((_, at) => {
        const name = at ? `Arm ${at + 1}` : "Control";
        return h(".filters", choice(name, ofArm(at, "method"), choices),
          field(`${name}: % of people`, ofArm(at, "share"), { type: "number", min: 1, max: 99, required: "" }));
      })),
      h(".actions", h("button.button", "Start the experiment"),
        arms.length < MOST_ARMS && quietButton("Add an arm", () => resize(arms.length + 1)),
        arms.length > 2 && quietButton("Remove the last arm", () => resize(arms.length - 1)))));
  }
  const submit = submitter(outcome, async () => {
    const experiment = asEvent(draft, await get(["status"]));
    if (!(await isWanted(experiment))) return null;
    await sendEvent(experiment);
    for (const name of Object.keys(blank)) remember(`experiment ${name}`, null);
    draw();
    return ["“", text(experiment.experiment_id), "” is saved. Its result shows above."];
  });
  draw();
  const form = card("Start an experiment", "People are split at random. Required training is never held back, and nobody is notified.", box, outcome);
  form.classList.add("controls");
  return form;
}

function asEvent(draft, { now }) {
  const arms = draft.arms.get();
  const start = new Date(draft.starts.get() ? `${draft.starts.get()}T00:00:00Z` : now);
  if (!draft.name.get().trim()) throw new Error("Give the experiment a name.");
  if (start < new Date(now)) throw new Error("The start is in the past. Leave it empty to start now.");
  if (arms.reduce((total, arm) => total + Number(arm.share), 0) > 100) throw new Error("The arms add up to more than 100%.");
  return {
    type: "experiment.upserted",
    experiment_id: draft.name.get().trim(),
    arms: arms.map(({ method, share }) => ({ method, share: share / 100 })),
    starts_at: start.toISOString(),
    ends_at: new Date(+start + WEEK_MS * draft.weeks.get()).toISOString(),
  };
}

async function isWanted({ experiment_id: id, starts_at: start, ends_at: end }) {
  const { experiments } = await get(["impact", "experiments"]);
  if (experiments.some((one) => one.experiment_id === id.normalize())) throw new Error("Another experiment has had that name. Choose another.");
  const other = experiments.find((one) =>
    ["planned", "running"].includes(one.status) && new Date(one.starts_at) < new Date(end) && new Date(one.ends_at ?? end) > new Date(start));
  return !other || confirm(`This overlaps “${other.experiment_id}”. One experiment runs at a time, so the later start ends the earlier one. Go on?`);
}
