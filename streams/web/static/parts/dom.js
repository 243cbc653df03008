// Elements are only ever built from nodes and strings, so users' text cannot become markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  element.append(...present(children));
  return element;
}

export const present = (...children) =>
  children.flat(Infinity).filter((child) => child !== false && child != null && child !== "");

/** `h("p.note", {id: "a"}, "text", child)`. The attributes may be left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  return fill(element, attributes, children);
}

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** The way from `root` down to an element, by which its like is found after a redraw. */
export const placeOf = (element, root) =>
  element === root ? [] : [...placeOf(element.parentElement, root), [...element.parentElement.children].indexOf(element)];

export const elementAt = (place, root) => place?.reduce((element, at) => element?.children[at], root);

/** Replaces what is in a box, and leaves the keyboard where it was. */
export function redraw(box, ...content) {
  const active = document.activeElement;
  const place = box.contains(active) ? placeOf(active, box) : null;
  box.replaceChildren(...present(content));
  if (!place) return;
  const like = elementAt(place, box);
  like?.focus({ preventScroll: true });
  if (document.activeElement !== like) box.closest("main")?.focus({ preventScroll: true });
  else if (active.selectionStart != null) like.setSelectionRange?.(active.selectionStart, active.selectionEnd);
}

/** Tells a screen reader of a change that it would not notice. */
export const announce = (words) => document.querySelector("#announcement").replaceChildren(words);
