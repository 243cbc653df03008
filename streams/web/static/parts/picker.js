// A text box that suggests as the reader types.
import { recall, remember } from "../shell/memory.js";
import { text } from "./basics.js";
import { announce, h, present } from "./dom.js";
import { capital, count, number } from "./format.js";

let made = 0;

/**
 * `suggest(text)` gives `options`, each a `label` and a `value` and perhaps a `note` and a `group`,
 * and their `total` if there are more. With a `name`, what is typed is remembered.
 */
export function picker({ label, placeholder, name, suggest, pick }) {
  const id = `picker-${++made}`;
  const listbox = h("div", { id, role: "listbox", "aria-label": `${label}: suggestions` });
  const remark = h("p.note");
  const popup = h(".popup", { hidden: "", onmousedown: (event) => event.preventDefault() }, listbox, remark);
  const input = h("input", {
    type: "text", role: "combobox", placeholder, maxlength: 1024, autocomplete: "off", spellcheck: "false",
    "aria-controls": id, "aria-expanded": "false", "aria-autocomplete": "list", value: name && recall(name),
    oninput: typed, onclick: ask, onblur: close, onkeydown: pressed,
  });
  let [options, chosen, latest, asking] = [[], 0, 0, null];

  function typed() {
    if (name) remember(name, input.value);
    ask();
  }
  function ask() {
    const own = ++latest;
    asking = suggest(input.value.trim()).catch((error) => ({ options: [], error })).then((found) => own === latest && open(found));
  }
  function open({ options: found, total = found.length, error }) {
    options = found;
    const groups = Map.groupBy(found.keys(), (at) => found[at].group);
    listbox.replaceChildren(...present([...groups].map(([group, places]) =>
      group ? h("div", { role: "group", "aria-label": group }, h("p.kind", { "aria-hidden": "true" }, group), places.map(option)) : places.map(option))));
    const cut = total > found.length ? `The first ${found.length} of ${number(total)}. Type more to find others.` : "";
    remark.textContent = error ? capital(error.message) : found.length || !input.value.trim() ? cut : "Nothing matches. Try a shorter part.";
    listbox.hidden = !found.length;
    popup.hidden = !found.length && !remark.textContent;
    input.ariaExpanded = String(found.length > 0);
    announce(remark.textContent || count(found.length, "suggestion"));
    choose(0);
  }
  function close() {
    [latest, options, popup.hidden, input.ariaExpanded] = [latest + 1, [], true, "false"];
    input.removeAttribute("aria-activedescendant");
  }
  const option = (at) =>
    h("div", { role: "option", id: `${id}-${at}`, onclick: () => take(at) },
      text(options[at].label), options[at].note && h("span.aside", text(options[at].note)));

  function choose(place) {
    chosen = (place + options.length) % Math.max(options.length, 1);
    const all = listbox.querySelectorAll("[role=option]");
    all.forEach((one, at) => (one.ariaSelected = String(at === chosen)));
    input.setAttribute("aria-activedescendant", all[chosen]?.id ?? "");
    all[chosen]?.scrollIntoView({ block: "nearest" });
  }
  function take(at) {
    const { value } = options[at];
    input.value = "";
    if (name) remember(name, "");
    close();
    pick(value);
  }
  async function pressed(event) {
    if (event.isComposing) return;
    if (event.key === "Escape") close();
    if (!["ArrowDown", "ArrowUp", "Enter"].includes(event.key)) return;
    event.preventDefault();
    if (event.key === "Enter") {
      if (popup.hidden && input.value.trim()) ask();
      await asking;
      if (options.length) take(chosen);
    } else if (popup.hidden) ask();
    else choose(chosen + (event.key === "ArrowDown" ? 1 : -1));
  }
  return h(".picker", h("label.field", h("span", label), input), popup);
}
