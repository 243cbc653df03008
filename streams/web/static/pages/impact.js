// Whether recommendations work: each experiment's result, and what people did with what they saw.
import { badge, card, code, disclosure, empty, heading, quietButton, text } from "../parts/basics.js";
import { liftChart } from "../parts/charts.js";
import { h } from "../parts/dom.js";
import { percent, share, signed } from "../parts/format.js";
import { column, dateColumn, fileColumn, list, numberColumn } from "../parts/list.js";
import { save } from "../parts/saving.js";
import { moment } from "../parts/time.js";
import { get, mayManage, sendEvent } from "../shell/api.js";
import { feed } from "../shell/live.js";
import { experimentForm, methodWords } from "./experiment-form.js";

const STATUSES = { planned: ["Planned"], running: ["Running", "accent"], ended: ["Ended"], cancelled: ["Cancelled"] };

const isCompared = (arm) => arm.verdict !== "control" && arm.lift !== null;
const FIGURES = [
  numberColumn("Learners", (one) => one.learners),
  { title: "Completions each", isNumeric: true, value: (one) => one.completions_per_learner, show: (one) => one.completions_per_learner.toFixed(2) },
  { title: "Lift", isNumeric: true, value: (one) => one.lift, show: (one) => isCompared(one) && signed(one.lift) },
  { title: "95% interval", isNumeric: true, only: "page", show: (one) => isCompared(one) && `${signed(one.low)} to ${signed(one.high)}` },
  fileColumn("Low", (one) => one.low),
  fileColumn("High", (one) => one.high),
];
const ARMS = [
  column("Arm", (arm) => methodWords(arm.method), (arm) => [text(methodWords(arm.method)), arm.verdict === "control" && badge("Control")]),
  { title: "Share", isNumeric: true, value: (arm) => arm.share, show: (arm) => percent(arm.share) },
  ...FIGURES,
];

export async function page() {
  const results = feed(() => get(["impact", "experiments"]));
  const responses = feed(() => get(["impact", "responses"]));
  const [outcome, saved] = [h("div", { role: "status" }), h("div", { role: "status" })];
  const canChange = await mayManage();

  async function end({ experiment_id: id, starts_at }) {
    if (!confirm(`End “${id}”? Everyone gets the usual recommendations again, and its result stays.`)) return;
    await save(outcome, async () => {
      await sendEvent({ type: "experiment.upserted", experiment_id: id, arms: [], starts_at });
      return ["“", text(id), "” has ended."];
    });
  }
  const cards = (found) => found.length
    ? found.map((one) => resultCard(one, canChange && end))
    : card("Experiments", null, empty("No experiment yet", "Hold recommendations back from some people for a while, and this page says whether the others learned more. Required training is never held back."));
  return h("div", heading("Did people learn more than they would have anyway?", "Impact"),
    h(".stack", outcome, results.show(cards, (own) => own.experiments.map(withoutClock)),
      canChange && results.show((methods) => experimentForm(methods, saved), (own) => own.methods),
      responses.show(responseCards)));
}

/** The last point is dated now, which alone is no reason to draw again. */
const withoutClock = (result) => ({
  ...result,
  arms: result.arms.map(({ at, series, ...arm }) =>
    ({ ...arm, series: series.map((point) => ({ ...point, at: point.at === at ? at.replace(/:[\d.]+Z$/, ":00Z") : point.at })) })),
});

function resultCard(result, end) {
  const { experiment_id: id, status, arms } = result;
  const period = `From ${moment(result.starts_at)}${result.ends_at ? ` to ${moment(result.ends_at)}` : ", with no planned end"}`;
  const plots = arms.filter((arm) => isCompared(arm) && arm.series.length > 1).map((arm, at) => [
    h("h3", `Extra completions a learner: ${methodWords(arm.method)}, over ${methodWords(arms[0].method).toLowerCase()}`),
    h("p.note", "The band is the 95% interval. Once it is clear of the dashed line at 0, the arms differ."),
    liftChart(arm.series.filter((point) => point.lift !== null), arm.sentence),
    disclosure(`series ${id} ${at}`, "Show as a table",
      list({ name: `${id}: ${arm.method} over time`, rows: arm.series, columns: [dateColumn("Until", (one) => one.at), ...FIGURES] })),
  ]);
  return card([text(id), badge(...STATUSES[status])], period,
    h("p.verdict", text(result.sentence)),
    result.notes.map((note) => h("p.note", text(note))),
    list({ name: `Arms of ${id}`, rows: arms, columns: ARMS }),
    plots,
    end && ["planned", "running"].includes(status) &&
      h("p.actions", quietButton(status === "planned" ? "Cancel it" : "End it now", () => end(result))));
}

const counts = (title) => [
  column(title, (one) => one.label, (one) => [text(one.label), title === "Promotion" && h("span.under", text(one.id))]),
  fileColumn("Id", (one) => one.id),
  numberColumn("Shown", (one) => one.shown),
  ...[["Started", "started"], ["Completed", "completed"]].map(([words, name]) => numberColumn(words, (one) => one[name])),
  { title: "Completed, of shown", isNumeric: true, only: "page", show: (one) => one.shown > 0 && share(one.completed, one.shown) },
];

const responseCards = ({ caveat, reasons, promotions }) =>
  card("What people did with what they saw", `${caveat} Each person and course counts once in a row.`,
    list({
      name: "By kind of reason", rows: reasons, size: 10, columns: counts("Reason"), about: () => caveat,
      none: empty("Nothing is recorded as shown", "Have your portal send ", code("recommendation.shown"), ", or read lists with ", code("?shown=true"), "."),
    }),
    promotions.length > 0 && list({ name: "By promotion", rows: promotions, size: 10, columns: counts("Promotion"), about: () => caveat }));
