import { address, badge, card, empty, heading, link, lmsLink, stat, text } from "../parts/basics.js";
import { bars, trainingBar, weekCard } from "../parts/charts.js";
import { COUNTED_TRAINING, PERSON, TRAINING } from "../parts/columns.js";
import { h } from "../parts/dom.js";
import { audienceField, audienceOf, audienceQuery, audienceWords, choice, field, filters, inAddress } from "../parts/fields.js";
import { LEAST_FOR_PERCENT, capital, count, number, people, percent, share, sum } from "../parts/format.js";
import { column, dateColumn, fileColumn, list, servedList } from "../parts/list.js";
import { now } from "../parts/time.js";
import { get } from "../shell/api.js";
import { feed, pageFeed } from "../shell/live.js";
import { RULE } from "./rules.js";

export function page() {
  const typed = inAddress("q");
  return h("div", heading("Browse", "Trainings"),
    card("The most completed first", "A course's versions, languages and sessions are one line",
      filters(field("Title, id or group", typed, { type: "search" })),
      servedList({
        name: "By completions", path: ["trainings"], field: "trainings", query: () => ({ q: typed.get() }),
        about: () => typed.get() && `Matching “${typed.get()}”.`, columns: COUNTED_TRAINING,
        none: () => (typed.get() ? empty("Nothing matches") : empty("No trainings yet", "Import a completion report or a catalogue.")),
      })));
}

export async function detail(id) {
  const rules = feed(() => get(["rules"], { training_id: id }));
  const totals = feed(() => get(["compliance", "totals"], { training_id: id }));
  const training = await pageFeed(() => get(["trainings", id]));
  return h("div",
    training.show(top),
    h(".stats", training.show(figures), totals.show((found) => required(id, found))),
    h(".stack",
      training.show(versions, (own) => own.versions),
      rules.show(({ rules: rows }) => rows.length > 0 && card("Rules", null, list({ name: "Rules", rows, size: 5, columns: RULE }))),
      prospects(id),
      h(".grid",
        training.show((own) => [neighbours(own, "before"), neighbours(own, "after")]),
        h(".stack", training.show(related)),
        training.show(weekCard, (own) => own.weeks))));
}

function prospects(id) {
  const [most, audience] = [inAddress("k"), inAddress("audience", { isList: true })];
  const k = () => (most.get() === "all" ? null : most.get() || 100);
  const found = feed(() => get(["trainings", id, "audience"], { k: k(), audience: audienceQuery(audience.get()) }));
  const scope = () => (audience.get().length ? ` Only where ${audienceWords(audienceOf(audience.get()))}.` : "");
  function draw({ total, is_whole: isWhole, learners: rows }) {
    const extent = isWhole && rows.length === total
      ? "This is everyone who may take it."
      : `These are the ${number(rows.length)} likeliest of ${isWhole ? "" : "more than "}${number(total)} who may take it.`;
    return [
      rows.length > 0 && h("p.note.extent", extent),
      list({
        name: "Who should take it", rows, size: 10, about: () => extent + scope(),
        columns: [
          ...PERSON, fileColumn("Training id", (one) => one.training_id),
          column("Why, as they would read it", (one) => one.reason),
          { title: "Chance", isNumeric: true, value: (one) => one.score, show: (one) => (one.score < 1 ? percent(one.score) : "Required") },
        ],
        none: empty("Nobody", `It is not on offer to anyone who has yet to take it.${scope()}`),
      }),
    ];
  }
  return card("Who should take it", "Those of whom it is required, and then by the chance that it is their next training",
    filters(audienceField("Audience", audience), choice("How many", most, { "": "The 100 likeliest", 1000: "The 1,000 likeliest", all: "Everyone" })),
    found.show(draw));
}

const top = (training) => [
  heading(training.title === training.training_id ? "Training" : ["Training ", text(training.training_id)], training.title,
    training.retired && badge("Retired", "warn"),
    training.unknown && badge("Not in the catalogue: mistyped?", "bad"),
    [training.group, training.level, training.channel].filter(Boolean).map((fact) => badge(text(capital(fact)))),
    training.skills.map((skill) => badge(["Skill: ", text(skill)], "accent")),
    lmsLink(training.url, "Open in the LMS")),
  training.description && h("p.description", text(training.description)),
];

const length = (minutes) =>
  [minutes >= 60 && `${Math.floor(minutes / 60)} h`, minutes % 60 && `${minutes % 60} min`].filter(Boolean).join(" ");

const figures = (training) => [
  stat("Completed by", people(training.people), training.versions.length > 1 && "in any version"),
  training.duration_minutes && stat("Takes", length(Math.ceil(training.duration_minutes))),
  stat("Valid for", training.valid_for_days ? count(training.valid_for_days, "day") : "No limit"),
];

const required = (id, { trainings: [own] }) =>
  stat("Required of", people(own?.required ?? 0),
    own && h("a", { href: address("compliance", "", { training_id: id }) }, `${number(own.missing + own.expired)} lack it`));

const languageNames = new Intl.DisplayNames("en", { type: "language" });
const languageName = (tag) => (/^[a-z]{2,3}$/.test(tag) ? languageNames.of(tag) : tag);

function availability(version) {
  if (version.retired) return "Retired";
  if (version.available_until && new Date(version.available_until) <= now()) return "Over";
  return version.available_from && new Date(version.available_from) > now() ? "Not open yet" : "On offer";
}

const versions = (rows) =>
  rows.length > 0 && card("Versions, languages and sessions", rows.length > 1 && "Finishing any one counts for the course", list({
    name: "Versions, languages and sessions", rows, size: 10,
    columns: [
      TRAINING[0],
      column("Id", (one) => one.training_id),
      column("Language", (one) => one.languages.map(languageName).join(", ") || "Any"),
      dateColumn("From", (one) => one.available_from),
      dateColumn("Until", (one) => one.available_until),
      column("Status", availability, (one) => badge(availability(one), availability(one) === "On offer" ? "accent" : "plain")),
    ],
  }));

/** The rest of the list and those who took nothing have bars too, so that the bars add up. */
function neighbours(training, side) {
  const [finishers, rows] = [training.people, training[side]];
  const title = `Taken ${side}`;
  const value = (some) => share(some, finishers) + (finishers < LEAST_FOR_PERCENT ? "" : ` · ${number(some)}`);
  const rest = (label, some) => (some > 0 ? [{ label, fraction: some / finishers, value: value(some), tone: "muted" }] : []);
  const draw = (some) => bars([
    ...some.map((one) => trainingBar(one, finishers, value(one.people))),
    ...rest(count(rows.length - some.length, "other training"), sum(rows, "people") - sum(some, "people")),
    ...rest("Nothing, or only on the same date", finishers - sum(rows, "people")),
  ]);
  return card(title, `What the ${people(finishers)} who finished it took just ${side}`,
    list({ name: title, rows, size: 8, columns: COUNTED_TRAINING, draw, none: empty(`Nobody has taken a training ${side} this one`) }));
}

const whyNone = ({ no_replacement: reason, people: finishers, least_completions: least }) => ({
  few_completions: `It needs ${least} completions to be compared with others, and has ${finishers}.`,
  no_model: "Replacements are found when the model is fitted, and that has not happened yet.",
  all_retired: "The trainings that people took in its place are all retired.",
  none_alike: `At the model's last fit, no training of its group with ${least} completions was taken in its place.`,
})[reason];

function related(training) {
  const trainings = (name, rows, none) => list({ name, rows, size: 5, columns: COUNTED_TRAINING, none });
  const project = (one) => link("projects", one);
  return [
    card("Can be replaced by", "Trainings that people take in its place",
      trainings("Replacements", training.replacements, empty("No replacement found", whyNone(training)))),
    training.prerequisites.length > 0 && card("Prerequisites", null, trainings("Prerequisites", training.prerequisites)),
    training.mandatory_on.length > 0 && card("Mandatory on", null, list({
      name: "Projects where it is mandatory", rows: training.mandatory_on, size: 24, columns: [column("Project", String, project)],
      draw: (some) => h(".facts", some.map((one) => badge(project(one)))),
    })),
  ];
}
