// The console's pages, in the order of the navigation. docs/development.md says how to add one.
import { start } from "./shell/router.js";

start([
  ["", "Overview", import("./pages/overview.js")],
  ["learners", "People", import("./pages/people.js")],
  ["projects", "Projects", import("./pages/projects.js")],
  ["trainings", "Trainings", import("./pages/trainings.js")],
  ["compliance", "Compliance", import("./pages/compliance.js")],
  ["rules", "Rules", import("./pages/rules.js")],
  ["impact", "Impact", import("./pages/impact.js")],
  ["import", "Import", import("./pages/import.js")],
  ["attention", "Needs attention", import("./pages/attention.js")],
]);
