// Inputs that keep what they hold. A filter keeps it in the address, and reloads the page's data.
import { get } from "../shell/api.js";
import { refresh } from "../shell/live.js";
import { query, recall, remember, setQuery } from "../shell/memory.js";
import { text } from "./basics.js";
import { h, redraw } from "./dom.js";
import { people } from "./format.js";
import { picker } from "./picker.js";

const SUGGESTED = 8;
const TYPING_MS = 120;

/** Where an input keeps its value. */
export const inMemory = (name, fallback = "", changed = () => {}) => ({
  get: () => recall(name, fallback),
  set(value) {
    remember(name, value);
    changed();
  },
});

let typing;
export const inAddress = (name, { isList = false } = {}) => ({
  get: () => (isList ? query().getAll(name) : (query().get(name) ?? "")),
  set(value) {
    setQuery(name, ...[value].flat());
    clearTimeout(typing);
    typing = setTimeout(refresh, TYPING_MS);
  },
});

export const field = (label, kept, attributes = {}) =>
  h("label.field", h("span", label),
    h("input", { maxlength: 1024, autocomplete: "off", ...attributes, value: kept.get(), oninput: ({ target }) => kept.set(target.value) }));

/** `choices` maps each value to its label. */
export const choice = (label, kept, choices) =>
  h("label.field", h("span", label), h("select", { onchange: ({ target }) => kept.set(target.value) },
    Object.entries(choices).map(([value, words]) => h("option", { value, selected: value === kept.get() && "" }, words))));

export const filters = (...fields) => h("form.filters", { onsubmit: (event) => event.preventDefault() }, fields);

/** A picker of several values, which are shown as chips. `describe(value)` may be a promise. */
function chips(kept, { describe, isSingle, ...options }) {
  const chosen = h(".facts");
  const box = picker({ ...options, name: `typed ${options.label}`, pick: (values) => keep(isSingle ? values : [...kept.get(), ...values]) });
  function keep(values) {
    kept.set([...new Set(values)]);
    draw();
  }
  function chip(value) {
    const words = text(value);
    Promise.resolve(describe(value)).then((found) => words.replaceChildren(found), () => {});
    const remove = () => {
      box.querySelector("input").focus();
      keep(kept.get().filter((one) => one !== value));
    };
    return h("button.chip", { type: "button", onclick: remove }, h("span.unseen", "Remove "), words);
  }
  const draw = () => redraw(chosen, kept.get().map(chip));
  draw();
  return h(".chips", box, chosen);
}

/** Keeps a list of training ids. */
export const trainingField = (label, kept, { isSingle = false } = {}) =>
  chips(kept, {
    label, isSingle, placeholder: "Part of a title or id",
    describe: async (id) => (await get(["trainings", id])).title,
    async suggest(q) {
      const { total, trainings } = await get(["trainings"], { q, limit: SUGGESTED });
      return { total, options: trainings.map((one) => ({ label: one.title, note: one.training_id, value: [one.training_id] })) };
    },
  });

const split = (pair) => [pair.slice(0, pair.indexOf("=")), pair.slice(pair.indexOf("=") + 1)];
export const pairsOf = (audience) => Object.entries(audience).flatMap(([key, values]) => values.map((value) => `${key}=${value}`));
export const keyWords = (key) => (key === "manager_id" ? "manager" : key.replaceAll("_", " "));

export const audienceOf = (pairs) =>
  Object.fromEntries([...Map.groupBy(pairs.map(split), ([key]) => key)].map(([key, own]) => [key, own.map(([, value]) => value)]));

export const audienceQuery = (pairs) => (pairs.length ? JSON.stringify(audienceOf(pairs)) : "");

export function audienceWords(audience, managers = {}) {
  const named = (key, value) => (key === "manager_id" && Object.hasOwn(managers, value) ? `${managers[value]} (${value})` : value);
  const parts = Object.entries(audience).map(([key, values]) => `${keyWords(key)} is ${values.map((one) => named(key, one)).join(" or ")}`);
  return parts.join(", and ") || "Everyone";
}

/** Keeps a list of `key=value`. Values of one key are alternatives, and every key must match. */
export const audienceField = (label, kept) =>
  chips(kept, {
    label, placeholder: "A role, project, country, manager…",
    async describe(pair) {
      const [key, value] = split(pair);
      const manager = key === "manager_id" && (await get(["learners", value]).catch(() => null));
      return `${keyWords(key)}: ${manager?.name ?? value}`;
    },
    async suggest(q) {
      if (/=\s*[^\s=]/.test(q)) {
        const { audience, managers, people: reached } = await get(["reach"], { audience: q });
        return { options: [{ label: audienceWords(audience, managers), note: people(reached), value: pairsOf(audience) }] };
      }
      const { total, traits } = await get(["traits"], { q: q.replace(/[=:]/g, " "), limit: SUGGESTED });
      const options = traits.map(({ key, value, name, people: reached }) =>
        ({ label: `${keyWords(key)}: ${name ?? value}`, note: [name && value, people(reached)].filter(Boolean).join(" · "), value: [`${key}=${value}`] }));
      return { total, options };
    },
  });
