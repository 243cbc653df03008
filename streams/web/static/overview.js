import { get } from "./api.js";
import { columns, flowChart, weekColumns } from "./charts.js";
import { h, present } from "./dom.js";
import { LEAST_FOR_PERCENT, capital, clock, count, duration, number, outOf, percent, share } from "./format.js";
import { card, code, empty, folded, heading, joined, stat, table, text, trainingBars } from "./parts.js";

const POLL_MS = 2000;

export async function overviewPage() {
  let [overview, activity] = await Promise.all([get(["overview"]), get(["activity"])]);
  const slots = {};
  const drawn = {};
  const slot = (name) => (slots[name] = h(".slot"));
  const page = h("div",
    heading("Overview", "Learning across the organisation"),
    slot("notices"),
    slot("incidents"),
    h(".stats", slot("totals"), slot("health")),
    h(".grid", slot("flows"), slot("popular"), slot("weeks"), slot("live"), slot("letters")));

  // A part is drawn again only when its data changes, so that what the reader opened stays open.
  function draw(name, make, ...data) {
    const key = JSON.stringify(data);
    if (drawn[name] !== key) slots[name].replaceChildren(...present(make(...data)));
    drawn[name] = key;
  }
  function drawAll(problem = activity.not_ready && `Figures may be out of date: ${activity.not_ready}.`) {
    draw("notices", notices, problem, overview.learners, overview.catalog_problems);
    draw("incidents", incidents, activity.incidents);
    draw("totals", totals, overview);
    draw("health", health, activity);
    draw("flows", flows, overview.flows);
    draw("popular", popular, overview.popular);
    draw("weeks", weeks, overview.weeks);
    draw("live", live, activity);
    draw("letters", letters, activity.dead_letters, activity.skipped);
  }
  async function poll() {
    if (!page.isConnected) return;
    try {
      if (!document.hidden) [overview, activity] = await Promise.all([get(["overview"]), get(["activity"])]);
      drawAll();
    } catch (error) {
      drawAll(capital(error.message));
    }
    setTimeout(poll, POLL_MS);
  }
  drawAll();
  setTimeout(poll, POLL_MS);
  return page;
}

const notices = (problem, learners, catalogProblems) => [
  problem && h("p.notice", { role: "status" }, problem),
  catalogProblems.length > 0 && h(".notice", h("strong", "The catalogue needs attention"),
    folded(catalogProblems, 3, (some) => h("ul", some.map((one) => h("li", text(one)))))),
  !learners && card("No learners yet", null, h("p",
    "Export a completion report from your LMS, stop this service and run ",
    code("trainrec run report.xlsx --state DIR"), ". Or have the LMS post to ", code("/api/events"),
    " or ", code("/xapi/statements"), ", and this page fills by itself.")),
];

const totals = (overview) => [
  stat("Learners", number(overview.learners), overview.projects > 0 && `on ${count(overview.projects, "project")}`),
  stat("Completions", number(overview.completions), `across ${count(overview.trainings, "training")}`),
];

function health(activity) {
  const { hits, completions_after_list: trials, model_age_seconds: age } = activity;
  const hitNote = trials < LEAST_FOR_PERCENT ? "completions were on the list" : `${outOf(hits, trials)} were on the list`;
  const ageNote = activity.model_predates_start ? "fitted before this start" : "since the last fit";
  return [
    trials ? stat("Hit rate", share(hits, trials), hitNote) : stat("Hit rate", "–", "shows once completions arrive live"),
    age === null
      ? stat("Model age", "–", "fitted once events arrive")
      : stat("Model age", `${activity.model_predates_start ? "> " : ""}${duration(age)}`, ageNote),
    stat("Dead letters", number(activity.events.rejected), "rejected since this start"),
  ];
}

function flows({ largest, between_groups: between, within_groups: within }) {
  const title = "Flows between technology groups";
  if (!largest.length) {
    return card(title, null, empty("No moves between groups yet",
      "They show once people take trainings in two groups. Import a catalogue with a ", code("group"), " column."));
  }
  const note = `${outOf(between, between + within)} steps from one training to the next change group. These are the largest flows.`;
  const rows = largest.slice(0, 15).map((flow) => [text(flow.source), text(flow.target), number(flow.moves)]);
  return card(title, note, flowChart(largest),
    h("details", h("summary", "Show as a table"), table(["From", "To", "#Moves"], rows)));
}

const popular = (trainings) =>
  card("Most completed", "People who have finished each", trainings.length
    ? trainingBars(trainings, trainings[0].people)
    : empty("No completions yet", "Import a completion report with ", code("trainrec run"), "."));

function weeks(all) {
  if (!all.length) return card("Completions", null, empty("No recent completions", "Import a newer report to see the last three years here."));
  const { note, chart } = weekColumns(all);
  return card("Completions", note, chart);
}

function live({ applied, events, messages, bucket_seconds: seconds, started_at: started }) {
  const minutes = (applied.length * seconds) / 60;
  const figures = joined([
    `${count(events.applied, "event")} applied`,
    `${count(messages["next-trainings"] ?? 0, "list")} and ${count(messages["learning-paths"] ?? 0, "path")} sent`,
  ]);
  return card([h("span.pulse"), "Live activity"], [`Since ${clock(started)}: `, figures], applied.some(Boolean)
    ? columns(applied, [`${minutes} min ago`, `${minutes / 2} min ago`, "now"], (value) => `${count(value, "event")} in ${seconds} s`, "Events applied")
    : empty(`No events in the last ${minutes} minutes`, "Point your LMS at ", code("/xapi/statements"), " or ", code("/api/events"), " to see them arrive."));
}

function incidents(all) {
  if (!all.length) return [];
  const rows = all.map((one) => [new Date(one.at).toLocaleString(undefined, { timeZoneName: "short" }), text(one.text)]);
  return card("Needs attention", "Lost input, changed topics and failed work. These outlast a restart.",
    folded(rows, 3, (some) => table(["Time", "What happened"], some)));
}

function letters(rejects, skipped) {
  const reasons = Object.entries(skipped).sort((a, b) => b[1] - a[1]);
  const rows = rejects.map((one) => [clock(one.at), text(one.source), text(one.error)]);
  const box = card("Dead letters", "Input that was rejected. The rest of its batch was applied.",
    rows.length
      ? folded(rows, 5, (some) => table(["Time", "Source", "Problem"], some))
      : h("p.note", "Nothing has been rejected since this service started."),
    reasons.length > 0 && table(["Sound statements that hold no event", "#Count"],
      reasons.map(([reason, total]) => [capital(reason), number(total)])));
  box.classList.add("wide");
  return box;
}
