// What the reader did on a page. Each entry of the tab's history has its own, so Back restores it.
let key = null;
let held = {};

/** Takes up the memory of the entry that the tab is now at. */
export function enter() {
  if (!history.state?.visit) history.replaceState({ visit: `visit-${Math.random()}` }, "");
  key = history.state.visit;
  held = JSON.parse(sessionStorage.getItem(key) ?? "{}");
}

export const recall = (name, fallback) => held[name] ?? fallback;

export function remember(name, value) {
  held[name] = value;
  try {
    sessionStorage.setItem(key, JSON.stringify(held));
  } catch {
    // The storage is full, so this lasts only until the reader leaves the page.
  }
}

/** Filters are in the address instead, so that it can be shared. */
export const query = () => new URLSearchParams(location.hash.split("?")[1]);

export function setQuery(name, ...values) {
  const all = query();
  all.delete(name);
  for (const value of values.filter(Boolean)) all.append(name, value);
  const search = String(all);
  history.replaceState(history.state, "", `${location.hash.split("?")[0] || "#/"}${search && `?${search}`}`);
}
