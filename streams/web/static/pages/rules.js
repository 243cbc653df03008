// The department's rules: listing and ending them.
import { address, badge, card, empty, heading, namedTraining, quietButton, text } from "../parts/basics.js";
import { h } from "../parts/dom.js";
import { audienceWords, pairsOf } from "../parts/fields.js";
import { count, number, people } from "../parts/format.js";
import { column, fileColumn, list } from "../parts/list.js";
import { save } from "../parts/saving.js";
import { day } from "../parts/time.js";
import { get, mayManage, sendEvent } from "../shell/api.js";
import { pageFeed } from "../shell/live.js";
import { EFFECTS, peopleIn, ruleForm } from "./rule-form.js";

const STATUSES = { in_force: ["In force", "accent"], planned: ["Planned", "plain"], over: ["Over", "plain"] };

const terms = (rule) => [
  rule.starts_at && `From ${day(rule.starts_at)}`,
  rule.ends_at && `Until ${day(rule.ends_at)}`,
  rule.due_at && `Due on ${day(rule.due_at)}`,
  rule.due_days !== null && `Due in ${count(rule.due_days, "day")}`,
  rule.renew_days !== null && `Renewal opens ${count(rule.renew_days, "day")} ahead`,
].filter(Boolean);

export const RULE = [
  column("Rule", (rule) => rule.rule_id, (rule) => [text(rule.rule_id), badge(...STATUSES[rule.status])]),
  fileColumn("Status", (rule) => STATUSES[rule.status][0]),
  column("Effect", (rule) => EFFECTS[rule.effect].label),
  column("Trainings", (rule) => rule.trainings.map((one) => one.title).join("; "), (rule) => rule.trainings.map((one) => h("span.block", namedTraining(one)))),
  column("Audience", (rule) => audienceWords(rule.audience, rule.managers)),
  column("Dates", (rule) => terms(rule).join("; "), (rule) => terms(rule).map((one) => h("span.block", one))),
  {
    title: "People", isNumeric: true, value: (rule) => rule.people,
    show: (rule) => (rule.people ? h("a", { href: peopleIn(pairsOf(rule.audience)) }, number(rule.people)) : badge("Nobody", "warn")),
  },
];

export async function page() {
  const rules = await pageFeed(() => get(["rules"]));
  const [outcome, canChange] = [h("div", { role: "status" }), await mayManage()];

  async function end(rule) {
    const warning = rule.source ? ` It came from the export “${rule.source}”, so take it out there too.` : "";
    if (!confirm(`End the rule “${rule.rule_id}” for ${people(rule.people)}?${warning}`)) return;
    await save(outcome, async () => {
      await sendEvent({ type: "rule.upserted", rule_id: rule.rule_id, effect: rule.effect, training_ids: [] }, rule.changed_at);
      return ["The rule “", text(rule.rule_id), "” has ended."];
    });
  }
  const action = { title: "Action", only: "page", show: (rule) => quietButton("End", () => end(rule), { "aria-label": `End ${rule.rule_id}` }) };
  return h("div", heading("Who must, may and should take what", "Rules"),
    h(".stack",
      card("Rules", ["A project's own mandatory training is under ", h("a", { href: address("projects") }, "Projects"), "."], outcome,
        rules.show((found) => list({ name: "All rules", rows: found.rules, size: 10, columns: canChange ? [...RULE, action] : RULE, none: empty("No rules yet", "Add the first one below.") }))),
      canChange && ruleForm()));
}
