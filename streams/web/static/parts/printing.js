// On paper a page has its date, and its lists are whole.
import { h } from "./dom.js";
import { moment, now, zone } from "./time.js";

const stamp = h("p.stamp");
let printing = false;

export const isPrinting = () => printing;

function prepare(isPrint) {
  if (printing === isPrint) return;
  printing = isPrint;
  // A service that is down last told its time when the figures were last current.
  stamp.textContent = `trainrec, as of ${moment(now())}. Dates are in ${zone()}. ${document.querySelector("#status").textContent}`;
  document.querySelector("main").before(stamp);
  for (const box of document.querySelectorAll("main .list > .slot")) box.redraw();
}

addEventListener("beforeprint", () => prepare(true));
addEventListener("afterprint", () => {
  prepare(false);
  document.querySelector(".printout")?.remove();
});
matchMedia("print").addEventListener("change", ({ matches }) => prepare(matches));

/** Prints this in place of the page. */
export function printAlone(...content) {
  document.querySelector(".printout")?.remove();
  document.querySelector("main").after(h(".printout", content));
  print();
}
