import { get } from "./api.js";
import { weekColumns } from "./charts.js";
import { h } from "./dom.js";
import { LEAST_FOR_PERCENT, capital, count, number, people, share } from "./format.js";
import { badge, card, code, empty, folded, heading, link, lmsLink, stat, table, text, trainingBars, trainingLink } from "./parts.js";

const length = (minutes) =>
  [minutes >= 60 && `${Math.floor(minutes / 60)} h`, minutes % 60 && `${minutes % 60} min`].filter(Boolean).join(" ");

export async function trainingPage(id) {
  const training = await get(["trainings", id]);
  const { people: finishers, mandatory_on: projects } = training;
  const facts = [training.group, training.level, training.channel].filter(Boolean);
  const weeks = training.weeks.length > 0 && weekColumns(training.weeks);
  const neighbours = (title, side, trainings) =>
    card(title, `What the ${people(finishers)} who finished it took just ${side}`, trainings.length
      ? trainingBars(trainings, finishers, (one) => share(one.people, finishers) + (finishers < LEAST_FOR_PERCENT ? "" : ` · ${number(one.people)}`))
      : empty(`Nobody has taken a training ${side} this one`, "Import more completions with ", code("trainrec run"), "."));

  return h("div",
    heading(training.title === training.training_id ? "Training" : ["Training ", text(training.training_id)], training.title,
      training.retired && badge("Retired", "warn"),
      facts.map((fact) => badge(text(capital(fact)))),
      training.skills.map((skill) => badge(["Skill: ", text(skill)], "accent")),
      lmsLink(training.url, "Open in the LMS")),
    h(".stats",
      stat("Completed by", people(finishers)),
      training.duration_minutes && stat("Takes", length(Math.ceil(training.duration_minutes))),
      stat("Valid for", training.valid_for_days ? count(training.valid_for_days, "day") : "No limit"),
      stat("Mandatory on", count(projects.length, "project"))),
    h(".grid",
      neighbours("Taken before", "before", training.before),
      neighbours("Taken after", "after", training.after),
      h(".stack",
        card("Can be replaced by", "Trainings that people take in its place", training.replacements.length
          ? listing(training.replacements)
          : empty("No replacement found", "A replacement is a similar training that others take at the same point. Both need 20 completions, so check again as more come in.")),
        training.prerequisites.length > 0 && card("Prerequisites", null, listing(training.prerequisites)),
        projects.length > 0 && card("Required by", null,
          folded(projects, 18, (some) => h(".facts", some.map((one) => badge(link("projects", one))))))),
      weeks && card("Completions", weeks.note, weeks.chart)));
}

export const listing = (trainings) =>
  table(["Training", "Group", "#Completed by"],
    trainings.map((one) => [trainingLink(one), text(one.group ?? ""), number(one.people)]));
