// Shows the page that the address names.
import { hasToken, keepToken } from "./api.js";
import { h } from "./dom.js";
import { capital } from "./format.js";
import { learnerPage } from "./learner.js";
import { overviewPage } from "./overview.js";
import { card, code } from "./parts.js";
import { projectPage } from "./project.js";
import { listPage, startSearch } from "./search.js";
import { trainingPage } from "./training.js";

const PAGES = new Map([["learners", learnerPage], ["projects", projectPage], ["trainings", trainingPage]]);
const main = document.querySelector("main");
let latest = 0;

async function build(section, id) {
  if (!section) return overviewPage();
  if (!PAGES.has(section)) throw Object.assign(new Error("there is no such page"), { status: 404 });
  return id ? PAGES.get(section)(decodeURIComponent(id)) : listPage(section);
}

async function show() {
  const own = ++latest;
  const [, section = "", ...id] = location.hash.split("/");
  for (const tab of document.querySelectorAll("nav a")) {
    tab.ariaCurrent = tab.dataset.section === section ? "page" : null;
  }
  main.ariaBusy = "true";
  const page = await build(section, id.join("/")).catch(failure);
  if (own !== latest) return;
  main.replaceChildren(page);
  main.ariaBusy = null;
  document.title = `${page.querySelector("h1, h2").textContent} · trainrec`;
  scrollTo(0, 0);
  page.querySelector("[type=password]")?.focus();
}

function failure(error) {
  if (error.status === 401) return signIn();
  const isMissing = error.status === 404 || error instanceof URIError;
  return h(".alone", card(isMissing ? "Not found" : "This page could not be loaded", null,
    h("p", capital(error.message)),
    isMissing
      ? h("p.note", "Search above, or go to the ", h("a", { href: "#/" }, "overview"), ".")
      : h("button.button", { onclick: show }, "Try again")));
}

function signIn() {
  const input = h("input", { type: "password", required: "", "aria-label": "Token", placeholder: "Token", autocomplete: "current-password" });
  function submit(event) {
    event.preventDefault();
    keepToken(input.value.trim());
    show();
  }
  return h(".alone", card("Sign in", ["Enter the token that the service was given in ", code("TRAINREC_TOKEN"), "."],
    hasToken() && h("p.notice", { role: "alert" }, "That token is not right."),
    h("form.inline", { onsubmit: submit }, input, h("button.button", "Sign in"))));
}

startSearch(document.querySelector("#search"), document.querySelector("#results"));
addEventListener("hashchange", show);
show();
