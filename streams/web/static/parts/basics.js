// The pieces that pages are made of.
import { recall, remember } from "../shell/memory.js";
import { h } from "./dom.js";
import { capital } from "./format.js";

export function address(section, id = "", filters = {}) {
  const search = String(new URLSearchParams(filters));
  return `#/${section}${id && `/${encodeURIComponent(id)}`}${search && `?${search}`}`;
}

export const nameOf = (person) => person.name ?? person.learner_id;

/** Users' text, isolated so that a right-to-left title does not reorder the words around it. */
export const text = (value) => h("bdi", value);
export const link = (section, id, label = id) => h("a", { href: address(section, id) }, text(label));
export const personLink = (person) => link("learners", person.learner_id, nameOf(person));
export const trainingLink = (training) => link("trainings", training.training_id, training.title);
export const badge = (label, tone = "plain") => h(`span.badge.${tone}`, label);
export const button = (label, onclick, attributes = {}) => h("button.button", { type: "button", onclick, ...attributes }, label);
export const quietButton = (label, onclick, attributes = {}) => h("button.more", { type: "button", onclick, ...attributes }, label);
export const code = (command) => h("code", command);
export const empty = (what, ...advice) => h(".empty", h("strong", what), advice.length > 0 && h("p", advice));
export const loading = () => h("p.note", "Loading…");
export const failed = (error) => h("p.notice", { role: "alert" }, capital(error.message));
export const joined = (items, gap = ", ") => items.flatMap((item, at) => (at ? [gap, item] : [item]));

/** A training that a rule or a project names, marked if nobody can take it. */
export const namedTraining = (one) => [
  trainingLink(one),
  one.retired && badge("Retired", "warn"),
  one.unknown && badge("Not in the catalogue: mistyped?", "bad"),
];

export const heading = (kind, title, ...facts) =>
  h(".heading", h("p.kind", kind), h("h1", text(title)), h(".facts", facts));

export const card = (title, note, ...content) =>
  h("section.card", h("header", h("h2", title), note && h("p.note", note)), content);

export const stat = (label, value, note) =>
  h(".stat", h(".label", label), h(".value", value), note && h(".note", note));

/** Pairs of a term and what it is. One with nothing is left out. */
export const definitions = (pairs) =>
  h("dl", pairs.filter(([, value]) => value).map(([term, value]) => h("div", h("dt", term), h("dd", value))));

/** It stays as the reader left it. `name` is unique on the page. */
export const disclosure = (name, summary, ...content) =>
  h("details", { open: recall(name, false) && "", ontoggle: ({ target }) => target.isConnected && remember(name, target.open) },
    h("summary", summary), content);

/** Only web addresses are followed: a catalogue could also hold a `javascript:` one. */
export const lmsLink = (url, label) =>
  /^https?:\/\//i.test(url ?? "") &&
  h("a.button", { href: url, target: "_blank", rel: "noopener noreferrer" }, label);
