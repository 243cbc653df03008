// The console's pages, in the order of the navigation.
//
// A page is a module that exports `page()`, and `detail(id)` if it has addresses under it;
// pages/rules.js is a good one to copy. Build it with `h` from parts/dom.js, which keeps users' text
// from becoming markup. A feed's box (shell/live.js) is drawn again when its data changes, so keep
// inputs outside it. Add the page to PAGES in tests/web/test_console_access.py.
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
