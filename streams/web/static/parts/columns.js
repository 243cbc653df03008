// Columns that several pages' lists share.
import { badge, link, nameOf, personLink, text, trainingLink } from "./basics.js";
import { h } from "./dom.js";
import { column, dateColumn, fileColumn, numberColumn } from "./list.js";
import { moment, now } from "./time.js";

/** The address, or else the id, tells namesakes apart. */
export const PERSON = [
  column("Name", nameOf, (one) => [
    personLink(one),
    one.active === false && badge("Has left", "warn"),
    one.name && h("span.under", text(one.email ?? one.learner_id)),
  ]),
  fileColumn("Learner id", (one) => one.learner_id),
  fileColumn("E-mail", (one) => one.email),
];

export const TIME = column("Time", (one) => moment(one.at));
export const TRAINING = [column("Training", (one) => one.title, trainingLink), fileColumn("Training id", (one) => one.training_id)];
export const COUNTED_TRAINING = [...TRAINING, column("Group", (one) => one.group), numberColumn("People", (one) => one.people)];

export const STATUSES = { missing: "Not completed", expired: "Ran out", due_soon: "Runs out soon" };
const isPast = (time) => time && new Date(time) <= now();
const statusOf = (one) => (one.status === "missing" && isPast(one.due_at) ? "Overdue" : STATUSES[one.status]);

export const DUTY = [
  column("Status", statusOf, (one) => badge(statusOf(one), isPast(one.due_at) ? "bad" : one.status === "missing" ? "warn" : "plain")),
  dateColumn("Due", (one) => one.due_at),
];

export const STANDING = [
  column("Role", (one) => one.role),
  column("Project", (one) => one.project_id, (one) => one.project_id && link("projects", one.project_id)),
  numberColumn("Completed", (one) => one.completions),
  numberColumn("Required, lacking", (one) => one.lacking),
  dateColumn("Earliest due", (one) => one.next_due_at),
];

export const managerLink = (one) => (one.manager ? personLink(one.manager) : one.manager_id && text(one.manager_id));
export const MANAGER = [
  column("Manager", (one) => (one.manager ? nameOf(one.manager) : one.manager_id), managerLink),
  fileColumn("Manager id", (one) => one.manager_id),
];
