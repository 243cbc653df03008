// Shows the page that the address names, as the reader left it.
import { button } from "../parts/basics.js";
import { elementAt, h, placeOf } from "../parts/dom.js";
import { capital } from "../parts/format.js";
import { ApiError, hasToken, service } from "./api.js";
import { loaded } from "./live.js";
import { enter, recall, remember } from "./memory.js";
import { startSearch } from "./search.js";
import { alone, signIn, startSession } from "./session.js";
import { checkStatus, startStatus } from "./status.js";

// A page waits this long for its parts, so that it does not jump about as they arrive.
const PATIENCE_MS = 400;
const main = document.querySelector("main");
const modules = new Map();
let latest = 0;

/** Each page is its section of the address, its label, and the promise of its module. */
export function start(pages) {
  for (const [section, label, module] of pages) {
    modules.set(section, module);
    document.querySelector("nav").append(h("a", { href: `#/${section}` }, label));
  }
  history.scrollRestoration = "manual";
  addEventListener("scroll", () => main.ariaBusy || remember("scroll", scrollY), { passive: true });
  main.addEventListener("focusin", ({ target }) => target === main || remember("focus", placeOf(target, main)));
  document.querySelector("#skip").addEventListener("click", () => main.focus());
  for (const name of ["hashchange", "gone"]) addEventListener(name, show);
  addEventListener("unauthorised", () => main.ariaBusy || main.querySelector(".sign-in") || show());
  startSearch(document.querySelector("#search"));
  startSession(show);
  startStatus(show);
  show();
}

/** A module exports `page()` for its section, and perhaps `detail(id)` for what is under it. */
async function build(section, id) {
  if (!service.status) await checkStatus();
  const module = await modules.get(section);
  const make = id ? module?.detail : module?.page;
  if (!make) throw new ApiError(404, "there is no such page");
  const page = await make(decodeURIComponent(id));
  const patience = recall("scroll") ? 10 * PATIENCE_MS : PATIENCE_MS;
  await Promise.race([loaded(page), new Promise((resolve) => setTimeout(resolve, patience))]);
  if (!service.status) await checkStatus();
  return page;
}

async function show() {
  const own = ++latest;
  const [, section = "", ...id] = location.hash.split("?")[0].split("/");
  enter();
  for (const tab of document.querySelectorAll("nav a")) {
    tab.ariaCurrent = tab.hash === `#/${section}` ? "page" : null;
  }
  main.ariaBusy = "true";
  const page = await build(section, id.join("/")).catch(failure);
  if (own !== latest) return;
  main.replaceChildren(page);
  document.title = `${page.querySelector("h1").textContent} · trainrec`;
  const focused = page.querySelector("[autofocus]") ?? elementAt(recall("focus"), main);
  if (focused || (own > 1 && !document.activeElement.closest("#search, footer"))) (focused ?? main).focus({ preventScroll: true });
  scrollTo(0, recall("scroll", 0));
  main.ariaBusy = null;
}

function failure(error) {
  if (error.status === 401) return signIn(show, "That token is not right, or has been changed.");
  if (error.status === 403 && hasToken()) return signIn(show, capital(error.message));
  if (error.status === 404 || error instanceof URIError) {
    return alone("Not found", h("p", capital(error.message)),
      h("p.note", "Search above, or go to the ", h("a", { href: "#/" }, "overview"), "."));
  }
  if (!(error instanceof ApiError)) reportError(error);
  return alone("This page could not be loaded", h("p.retries", capital(error.message)), button("Try again", show));
}
