// The search box in the header.
import { address, nameOf } from "../parts/basics.js";
import { number, people } from "../parts/format.js";
import { picker } from "../parts/picker.js";
import { get } from "./api.js";

const KINDS = {
  learners: ["People", (one) => [one.learner_id, nameOf(one), [one.name && (one.email ?? one.learner_id), one.role, !one.active && "has left"]]],
  trainings: ["Trainings", (one) => [one.training_id, one.title, [one.group, people(one.people)]]],
  projects: ["Projects", (one) => [one.project_id, one.project_id, [people(one.people)]]],
};

async function suggest(q) {
  if (!q) return { options: [] };
  const found = await get(["search"], { q, limit: 5 });
  const options = Object.entries(KINDS).flatMap(([kind, [group, describe]]) => {
    const hits = found[kind].map(describe).map(([id, label, notes]) =>
      ({ group, label, note: notes.filter(Boolean).join(" · "), value: address(kind, id) }));
    const all = { group, label: `All ${number(found.totals[kind])} ${group.toLowerCase()}…`, value: address(kind, "", { q }) };
    return found.totals[kind] > hits.length ? [...hits, all] : hits;
  });
  return { options };
}

export function startSearch(place) {
  const box = picker({
    label: "Search", placeholder: "Search people, trainings, projects", suggest,
    pick(hash) {
      input.blur();
      location.hash = hash;
    },
  });
  const input = box.querySelector("input");
  place.append(box);
  document.addEventListener("keydown", (event) => {
    if (event.key === "/" && !event.target.closest("input, textarea, select")) {
      event.preventDefault();
      input.focus();
    }
  });
}
