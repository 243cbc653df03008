// Adding a rule, with a count of whom it would reach.
import { address, card, text } from "../parts/basics.js";
import { h, redraw } from "../parts/dom.js";
import { audienceField, audienceOf, audienceQuery, audienceWords, choice, field, inMemory, trainingField } from "../parts/fields.js";
import { number, people } from "../parts/format.js";
import { submitter } from "../parts/saving.js";
import { get, sendEvent } from "../shell/api.js";
import { feed } from "../shell/live.js";
import { remember } from "../shell/memory.js";

export const EFFECTS = {
  require: { label: "Require", meaning: "mandatory, and first on their lists" },
  promote: { label: "Promote", meaning: "near the top of their lists" },
  restrict: { label: "Restrict", meaning: "offered to them and nobody else" },
  hide: { label: "Hide", meaning: "never suggested to them" },
};
const BLANK = { name: "", effect: "require", trainings: [], audience: [], starts_at: "", ends_at: "", due_at: "", due_days: "", renew_days: "" };

export const peopleIn = (pairs) => address("learners", "", pairs.map((pair) => ["audience", pair]));

export function ruleForm() {
  const [box, outcome] = [h("div"), h("div", { role: "status" })];
  const changed = { effect: draw, trainings: () => reach.reload(), audience: () => reach.reload() };
  const draft = Object.fromEntries(Object.entries(BLANK).map(([name, blank]) => [name, inMemory(`rule ${name}`, blank, changed[name])]));
  const reach = feed(() => reachOf(draft.audience.get(), draft.trainings.get()));
  const preview = h(".preview", { role: "status" }, reach.show(reachWords));

  function draw() {
    const date = (label, name) => field(label, draft[name], { type: "date", min: "1971-01-01", max: "9999-12-31" });
    const days = (label, name, placeholder) => field(label, draft[name], { type: "number", min: 0, max: 100000, placeholder });
    const effects = Object.fromEntries(Object.entries(EFFECTS).map(([name, one]) => [name, `${one.label}: ${one.meaning}`]));
    redraw(box, h("form.form", { onsubmit: submit },
      h(".filters", field("Name", draft.name, { required: "" }), choice("Effect", draft.effect, effects)),
      h(".filters", trainingField("Trainings", draft.trainings), audienceField("Audience (everyone, if empty)", draft.audience)),
      h(".filters", date("Starts (00:00 UTC)", "starts_at"), date("Ends (00:00 UTC)", "ends_at"),
        draft.effect.get() === "require" && [
          date("Due on (00:00 UTC)", "due_at"), days("Or due within days", "due_days"), days("Renewal opens, days ahead", "renew_days", "30"),
        ]),
      preview,
      h("div", h("button.button", "Save the rule"))));
  }
  const submit = submitter(outcome, async (form) => {
    const rule = asEvent(draft);
    await check(rule, form);
    await sendEvent(rule);
    for (const name of Object.keys(BLANK)) remember(`rule ${name}`, null);
    draw();
    return ["The rule “", text(rule.rule_id), "” is saved."];
  });
  draw();
  const form = card("Add a rule", "Values of one kind are alternatives, as in FR or BE. Different kinds must all match.", box, outcome);
  form.classList.add("controls");
  return form;
}

async function reachOf(pairs, trainingIds) {
  const ask = (id) => get(["reach"], { audience: audienceQuery(pairs), training_id: id });
  const each = trainingIds.map(async (id) => [(await get(["trainings", id])).title, (await ask(id)).completed]);
  const [reach, ...completed] = await Promise.all([ask(), ...each]);
  return { ...reach, pairs, completed };
}

const reachWords = ({ audience, managers, pairs, people: reached, everyone, completed }) => [
  h("p", h("strong", `It would reach ${people(reached)}`), ` of ${number(everyone)} today: `, pairs.length ? text(audienceWords(audience, managers)) : "everyone", ". ",
    reached > 0 && h("a", { href: peopleIn(pairs) }, "See who")),
  completed.map(([title, done]) => h("p.note", `${number(done)} of them ${done === 1 ? "has" : "have"} completed `, text(title), " before.")),
];

function asEvent(draft) {
  const given = (name, read) => (draft[name].get() === "" ? undefined : read(draft[name].get()));
  const date = (name) => given(name, (value) => `${value}T00:00:00Z`);
  return {
    type: "rule.upserted",
    rule_id: draft.name.get().trim(),
    effect: draft.effect.get(),
    training_ids: draft.trainings.get(),
    audience: audienceOf(draft.audience.get()),
    starts_at: date("starts_at"),
    ends_at: date("ends_at"),
    ...(draft.effect.get() === "require" && { due_at: date("due_at"), due_days: given("due_days", Number), renew_days: given("renew_days", Number) }),
  };
}

async function check(rule, form) {
  // An audience that was typed but never picked would make it a rule for everyone.
  const unpicked = [...form.querySelectorAll("[role=combobox]")].find((input) => input.value.trim());
  if (unpicked) throw new Error(`“${unpicked.value.trim()}” is typed but not picked. Pick a suggestion, or clear it.`);
  if (!rule.rule_id) throw new Error("Give the rule a name.");
  if (!rule.training_ids.length) throw new Error("Pick at least one training.");
  if (rule.ends_at && new Date(rule.ends_at) <= new Date(rule.starts_at ?? Date.now())) throw new Error("The rule would end before it starts.");
  const { rules } = await get(["rules"]);
  if (rules.some((one) => one.rule_id === rule.rule_id.normalize())) throw new Error("Another rule has that name. End it first, or choose another name.");
}
