import { address, card, code, disclosure, empty, heading, stat } from "../parts/basics.js";
import { bars, columns, flowChart, trainingBar, weekCard } from "../parts/charts.js";
import { TIME } from "../parts/columns.js";
import { h } from "../parts/dom.js";
import { LEAST_FOR_PERCENT, capital, count, duration, number, outOf, share, sum } from "../parts/format.js";
import { column, list, numberColumn, servedList } from "../parts/list.js";
import { moment } from "../parts/time.js";
import { get, mayManage } from "../shell/api.js";
import { feed, pageFeed } from "../shell/live.js";

export async function page() {
  const activity = feed(() => get(["activity"]));
  const overview = await pageFeed(() => get(["overview"]));
  // An empty console opens at the import. The Overview tab still leads here.
  if (!location.hash && !overview.data.learners && (await mayManage())) location.replace(address("import"));
  return h("div",
    heading("Overview", "Learning across the organisation"),
    h(".stack",
      overview.show(firstSteps, (own) => own.learners),
      overview.show(notice("catalogue problem"), (own) => own.catalog_problems.length),
      activity.show(notice("incident"), (own) => own.incidents.length),
      h(".stats", overview.show(totals), activity.show(health)),
      h(".grid",
        card("Flows between technology groups", null, overview.show(flows, (own) => own.flows), flowTable()),
        overview.show(popular, (own) => [own.popular, own.completions]),
        overview.show(weekCard, (own) => own.weeks),
        activity.show(live)),
      activity.show(letters, (own) => [own.dead_letters, own.skipped, own.dead_letters_held])));
}

const firstSteps = (learners) =>
  !learners && card("No learners yet", null, h("p",
    "Export a completion report from your LMS and ", h("a", { href: address("import") }, "import it"),
    ". Or have the LMS post to ", code("/api/events"), " or ", code("/xapi/statements"), ". This page then fills by itself."));

const notice = (what) => (size) =>
  size > 0 && h("p.notice", `${count(size, what)} ${size > 1 ? "need" : "needs"} attention. `, h("a", { href: address("attention") }, "Have a look"));

const totals = (overview) => [
  stat("People", number(overview.learners), overview.projects > 0 && `on ${count(overview.projects, "project")}`),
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
    stat("Dead letters", number(activity.dead_letters_held), h("a", { href: address("attention") }, "rejected, and kept")),
  ];
}

function flows({ largest, between_groups: between, within_groups: within }) {
  if (!largest.length) {
    return empty("No moves between groups yet", "They show once people take trainings in two groups. Import a catalogue with a ", code("group"), " column.");
  }
  const { chart, flows: drawn } = flowChart(largest);
  const moves = sum(drawn, "moves");
  return [
    h("p.note.lead", `${outOf(between, between + within)} steps from one training to the next change group. `,
      moves < between ? `The chart holds ${number(moves)} of them, in ${count(drawn.length, "large flow")}. The table has all.` : "The chart holds them all."),
    chart,
  ];
}

const flowTable = () =>
  disclosure("flows", "Show as a table", servedList({
    name: "Flows between groups", path: ["flows"], field: "flows", size: 10,
    columns: [column("From", (one) => one.source), column("To", (one) => one.target), numberColumn("Moves", (one) => one.moves)],
  }));

const popular = ([trainings, completions]) =>
  trainings.length
    ? card("Most completed",
      [`These ${trainings.length} have ${outOf(sum(trainings, "people"), completions)} completions. `, h("a", { href: address("trainings") }, "See all trainings")],
      bars(trainings.map((one) => trainingBar(one, trainings[0].people))))
    : card("Most completed", null, empty("No completions yet", "Import a completion report."));

function live({ applied, events, messages, bucket_seconds: seconds, started_at: started }) {
  const [minutes, recent] = [(applied.length * seconds) / 60, applied.reduce((a, b) => a + b)];
  const sent = `${count(messages["next-trainings"] ?? 0, "list")}, ${count(messages["learning-paths"] ?? 0, "path")} and ${count(messages.nudges ?? 0, "nudge")} sent`;
  return card([h("span.pulse"), "Live activity"], `Since ${moment(started)}: ${count(events.applied, "event")} applied, ${sent}`, recent
    ? [
      h("p.note", `${count(recent, "event")} in the last ${minutes} minutes`),
      columns(applied, [`${minutes} min ago`, `${minutes / 2} min ago`, "now"], (value) => `${count(value, "event")} in ${seconds} s`, "Events applied"),
    ]
    : empty(`No events in the last ${minutes} minutes`, "Point your LMS at ", code("/xapi/statements"), " or ", code("/api/events"), " to see them arrive."));
}

function letters([rows, skipped, rejected]) {
  const reasons = Object.entries(skipped).sort((a, b) => b[1] - a[1]);
  const cut = rejected > rows.length ? ` Only the last ${rows.length} of ${number(rejected)} are listed here.` : "";
  return card("Dead letters", [`Input that was rejected. The rest of its batch was applied.${cut} `, h("a", { href: address("attention") }, "Mend or drop them")],
    list({
      name: "Dead letters", rows, size: 5, columns: [TIME, column("Source", (one) => one.source), column("Problem", (one) => one.error)],
      none: h("p.note", "None are held."),
    }),
    reasons.length > 0 && list({
      name: "Skipped statements", rows: reasons,
      columns: [column("Sound statements that hold no event", ([reason]) => capital(reason)), numberColumn("Count", ([, total]) => total)],
    }));
}
