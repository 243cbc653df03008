// Who lacks what is required of them, across the company.
import { address, card, empty, heading, namedTraining, nameOf, personLink, stat } from "../parts/basics.js";
import { DUTY, PERSON, STATUSES, TRAINING } from "../parts/columns.js";
import { h } from "../parts/dom.js";
import { choice, filters, inAddress, trainingField } from "../parts/fields.js";
import { number, people, share } from "../parts/format.js";
import { column, fileColumn, list, numberColumn, servedList } from "../parts/list.js";
import { get } from "../shell/api.js";
import { feed } from "../shell/live.js";
import { query } from "../shell/memory.js";
import { who } from "./people.js";

const WANTED = { "": "Any", overdue: "Overdue or ran out", ...STATUSES };
const [training, manager] = [inAddress("training_id", { isList: true }), inAddress("manager_id")];
const [status, order] = [inAddress("status"), inAddress("order")];
const scope = () => ({ ...who.query(), training_id: training.get()[0], manager_id: manager.get() });

export async function page() {
  const totals = feed(() => get(["compliance", "totals"], scope()));
  const boss = manager.get() && (await get(["learners", manager.get()]));
  const about = () => [
    boss && `The team of ${nameOf(boss)}.`, who.words(), training.get().length > 0 && `Only ${training.get()[0]}.`,
  ].filter(Boolean).join(" ");
  return h("div",
    heading("Required training", "Compliance",
      boss && h("p", "In the team of ", personLink(boss), " · ", h("a", { href: address("compliance") }, "Show everyone"))),
    h(".stack",
      h(".card.controls", filters(who.fields(), trainingField("Training", training, { isSingle: true }))),
      h(".stats", totals.show(figures)),
      card("By training", "Of how many people each is required, and where they stand", totals.show((found) => byTraining(found, about))),
      card("Who lacks it, or is about to", "A line for each person and training",
        filters(choice("Status", status, WANTED), choice("Order", order, { "": "Earliest due first", name: "By name" })),
        servedList({
          name: "Who lacks required training, or is about to", path: ["compliance"], field: "unmet",
          query: () => ({ ...scope(), status: status.get(), order: order.get() || "due_at" }),
          about: () => `${about()} ${status.get() && `Status: ${WANTED[status.get()].toLowerCase()}.`}`.trim(),
          columns: [...PERSON, fileColumn("Manager id", (one) => one.manager_id), ...TRAINING, ...DUTY],
          none: () => empty("Nobody to chase", about() || status.get() ? "Nobody who matches these filters lacks anything." : "Everyone holds all that is required of them."),
        }))));
}

function figures({ people: all, nothing_required: exempt, up_to_date: holding, lacking, overdue }) {
  const obliged = all - exempt;
  return [
    stat("Required of", people(obliged), `of ${number(all)}; nothing is required of ${number(exempt)}`),
    stat("Up to date", people(holding), obliged > 0 && `${share(holding, obliged)} hold all that is required`),
    stat("Still to do", people(lacking), "lack something, with nothing overdue"),
    stat("Overdue", people(overdue), "past a due date, or let something run out"),
  ];
}

function byTraining({ trainings }, about) {
  const only = (one) => address("compliance", "", [...query()].filter(([name]) => name !== "training_id").concat([["training_id", one.training_id]]));
  const named = (one) => [h("a", { href: only(one) }, h("bdi", one.title)), namedTraining(one).slice(1)];
  return list({
    name: "Compliance by training", rows: trainings, size: 8, about,
    columns: [
      column("Training", (one) => one.title, named),
      TRAINING[1],
      numberColumn("Required of", (one) => one.required),
      numberColumn("Hold it", (one) => one.held),
      ...Object.entries(STATUSES).toReversed().map(([name, title]) => numberColumn(title, (one) => one[name])),
    ],
    none: empty("Nothing is required of these people", h("a", { href: address("rules") }, "Add a rule"), ", or list a project's mandatory training."),
  });
}
