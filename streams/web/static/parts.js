// The pieces that pages are made of.
import { h } from "./dom.js";
import { number } from "./format.js";

export const address = (section, id) => `#/${section}/${encodeURIComponent(id)}`;

/** Users' text, isolated so that a right-to-left title does not reorder the words around it. */
export const text = (value) => h("bdi", value);
export const link = (section, id, label = id) => h("a", { href: address(section, id) }, text(label));
export const trainingLink = (training) => link("trainings", training.training_id, training.title);
export const badge = (label, tone = "plain") => h(`span.badge.${tone}`, label);
export const code = (command) => h("code", command);
export const empty = (what, ...advice) => h(".empty", h("strong", what), h("p", advice));
export const joined = (items, gap = ", ") => items.flatMap((item, at) => (at ? [gap, item] : [item]));

export const heading = (kind, title, ...facts) =>
  h(".heading", h("p.kind", kind), h("h1", text(title)), h(".facts", facts));

export const card = (title, note, ...content) =>
  h("section.card", h("header", h("h2", title), note && h("p.note", note)), content);

export const stat = (label, value, note) =>
  h(".stat", h(".label", label), h(".value", value), note && h(".note", note));

/** Each row has a `label`, a `fraction` of the full width and a `value`; perhaps a `note` and a `mark`. */
export const bars = (rows) =>
  h("ul.bars", rows.map((row) =>
    h("li",
      h(".line", h("span.name", row.label, row.note && h("span.aside", row.note)), h("span.figure", row.value)),
      h(".track",
        h(`.fill.${row.tone ?? "accent"}`, { style: { width: `${100 * row.fraction}%` } }),
        row.mark && h(".mark", { style: { left: `${100 * row.mark}%` } })))));

export const trainingBars = (trainings, whole, describe = (one) => number(one.people)) =>
  bars(trainings.map((one) => ({
    label: trainingLink(one),
    note: one.group && text(one.group),
    fraction: one.people / whole,
    value: describe(one),
  })));

/** A header that starts with `#` is of a column of numbers. */
export function table(headers, rows) {
  const cell = (tag, content, at) => h(headers[at].startsWith("#") ? `${tag}.numeric` : tag, content);
  return h(".scroll", h("table",
    h("thead", h("tr", headers.map((header, at) => cell("th", header.replace("#", ""), at)))),
    h("tbody", rows.map((row) => h("tr", row.map((content, at) => cell("td", content, at)))))));
}

/** `draw` is given the first few items, and on request all. */
export function folded(items, shown, draw, label = `Show all ${number(items.length)}`) {
  const box = h("div", draw(items.slice(0, shown)));
  if (items.length > shown) {
    box.append(h("button.more", { onclick: () => box.replaceChildren(draw(items)) }, label));
  }
  return box;
}

/** Only web addresses are followed: a catalogue could also hold a `javascript:` one. */
export const lmsLink = (url, label) =>
  /^https?:\/\//i.test(url ?? "") &&
  h("a.button", { href: url, target: "_blank", rel: "noopener noreferrer" }, label);

/** A box that fills when its content arrives, so that a slow part does not hold the page up. */
export function later(promise) {
  const box = h("div", { "aria-busy": "true" }, h("p.note", "Loading…"));
  promise
    .catch((error) => empty("This could not be loaded", error.message))
    .then((content) => {
      box.replaceChildren(content);
      box.removeAttribute("aria-busy");
    });
  return box;
}
