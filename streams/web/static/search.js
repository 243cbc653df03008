// The search box in the header, and the pages that list one kind of thing.
import { get } from "./api.js";
import { h, present } from "./dom.js";
import { capital, day, number, people } from "./format.js";
import { address, card, code, empty, heading, link, table, text } from "./parts.js";
import { listing } from "./training.js";

const LISTED = 50;
const KINDS = {
  learners: {
    order: "The most recently active",
    advice: ["Import a completion report with ", code("trainrec run"), "."],
    hit: (one) => [one.learner_id, one.learner_id, [one.role, one.project_id]],
    table: (all) => table(["Learner", "Role", "Project", "#Completed", "#Last event"], all.map((one) => [
      link("learners", one.learner_id), text(one.role ?? ""), one.project_id && link("projects", one.project_id),
      number(one.completions), day(one.latest_at)])),
  },
  trainings: {
    order: "The most completed",
    advice: ["Import a completion report or a catalogue with ", code("trainrec run"), "."],
    hit: (one) => [one.training_id, one.title, [one.group, people(one.people)]],
    table: listing,
  },
  projects: {
    order: "The largest",
    advice: ["Import a file with the columns ", code("learner_id, project_id, started_at"), " to see teams here."],
    hit: (one) => [one.project_id, one.project_id, [people(one.people)]],
    table: (all) => table(["Project", "Groups", "#People"], all.map((one) => [
      link("projects", one.project_id), text(one.groups.join(", ")), number(one.people)])),
  },
};

/** Searches as the user types. An answer that a later one has overtaken is dropped. */
function follow(input, limit, show, fail) {
  let latest = 0;
  return async () => {
    const own = ++latest;
    try {
      const found = await get(["search"], { q: input.value, limit });
      if (own === latest) show(found);
    } catch (error) {
      if (own === latest) fail(error);
    }
  };
}

export async function listPage(kind) {
  const { order, advice, table: draw } = KINDS[kind];
  const input = h("input", { type: "search", placeholder: `Filter ${kind}`, "aria-label": `Filter ${kind}`, maxlength: 1024 });
  const box = h("div");
  function show({ [kind]: all }) {
    const none = input.value.trim() ? empty("Nothing matches", "Try a shorter part of the name.") : empty(`No ${kind} yet`, advice);
    const cut = all.length === LISTED && h("p.note", `These are the first ${LISTED}. Type to find others.`);
    box.replaceChildren(...present(all.length ? draw(all) : none, cut));
  }
  input.addEventListener("input", follow(input, LISTED, show, (error) => box.replaceChildren(empty("Search failed", error.message))));
  show(await get(["search"], { limit: LISTED }));
  return h("div", heading("Browse", capital(kind)), card(`${order} first`, null, h(".inline", input), box));
}

export function startSearch(input, results) {
  let chosen = 0;
  let searching = Promise.resolve();
  const options = () => [...results.querySelectorAll("[role=option]")];

  function open(...content) {
    results.replaceChildren(...content);
    results.hidden = !content.length || !input.value.trim() || document.activeElement !== input;
    input.setAttribute("aria-expanded", !results.hidden);
    choose(0);
  }
  function choose(place) {
    const all = options();
    chosen = (place + all.length) % Math.max(all.length, 1);
    all.forEach((option, at) => option.setAttribute("aria-selected", at === chosen));
    input.setAttribute("aria-activedescendant", all[chosen]?.id ?? "");
    all[chosen]?.scrollIntoView({ block: "nearest" });
  }
  function show(found) {
    const rows = Object.entries(KINDS).flatMap(([kind, { hit }]) => found[kind].length ? [
      h("p.kind", kind),
      ...found[kind].map(hit).map(([id, name, notes], at) =>
        h("a", { href: address(kind, id), role: "option", id: `${kind}-${at}`, tabindex: -1, onclick: finish },
          text(name), h("span.aside", text(notes.filter(Boolean).join(" · "))))),
    ] : []);
    open(...(rows.length ? rows : [h("p.note", "Nothing matches. Try part of an id or a title.")]));
  }
  function finish() {
    input.value = "";
    input.blur();
  }

  const search = follow(input, 5, show, (error) => open(h("p.note", capital(error.message))));
  for (const name of ["input", "focus"]) {
    input.addEventListener(name, () => (input.value.trim() ? (searching = search()) : open()));
  }
  input.addEventListener("blur", () => open());
  input.addEventListener("keydown", async (event) => {
    if (event.isComposing) return;
    if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      event.preventDefault();
      choose(chosen + (event.key === "ArrowDown" ? 1 : -1));
    } else if (event.key === "Enter") {
      await searching;
      if (!results.hidden) options()[chosen]?.click();
    }
  });
  results.addEventListener("mousedown", (event) => event.preventDefault());
  document.addEventListener("keydown", (event) => {
    if (event.key === "/" && !(event.target instanceof HTMLInputElement)) {
      event.preventDefault();
      input.focus();
    }
  });
}
