// Parts of a page that follow the service. A part is drawn again only when its data changes.
import { failed, loading } from "../parts/basics.js";
import { h, redraw } from "../parts/dom.js";
import { service } from "./api.js";

// A question is asked again only after this many times as long as its answer took.
const REST = 20;
const feeds = new WeakMap();

// Estimates drift in their last digits from one second to the next.
const fingerprint = (data) =>
  JSON.stringify(data, (_, value) => (typeof value === "number" ? Math.round(value * 1000) : value));

class Feed {
  data;
  error;
  isVital = false;
  loaded;
  #load;
  #latest = 0;
  #restsUntil = 0;
  #drawers = [];

  constructor(load) {
    this.#load = load;
    this.loaded = this.reload();
  }

  /** An answer that a later question has overtaken is dropped. */
  async reload({ quietly = false } = {}) {
    const [own, started] = [++this.#latest, performance.now()];
    this.#restsUntil = Infinity;
    const [data, error] = await this.#load().then((found) => [found], (thrown) => [undefined, thrown]);
    if (own !== this.#latest) return;
    this.#restsUntil = service.behind ? 0 : started + REST * (performance.now() - started);
    // The banner says that the service is down, and what was drawn is still worth reading.
    if (quietly && [0, 503].includes(error?.status) && !this.error) return;
    if (quietly && this.isVital && error?.status === 404) dispatchEvent(new Event("gone"));
    Object.assign(this, { data, error });
    for (const draw of this.#drawers) draw(quietly);
  }

  poll = () => performance.now() >= this.#restsUntil && this.reload({ quietly: true });

  /** A box that holds `draw(pick(data))`. Its `redraw()` draws it again from the same data. */
  show(draw, pick = (data) => data) {
    const box = h(".slot", { "aria-busy": "true" }, loading());
    let drawn;
    box.redraw = () => redraw(box, this.error ? failed(this.error) : draw(pick(this.data)));
    const update = (quietly) => {
      const next = this.error ? this.error.message : fingerprint(pick(this.data));
      const isSelected = !getSelection().isCollapsed && getSelection().containsNode(box, true);
      if (quietly && (next === drawn || (isSelected && !this.error))) return;
      drawn = next;
      box.removeAttribute("aria-busy");
      box.redraw();
    };
    if (this.data !== undefined || this.error) update(false);
    this.#drawers.push(update);
    feeds.set(box, this);
    return box;
  }
}

/** Data that is asked for again while a box that shows it is on the page. */
export const feed = (load) => new Feed(load);

/** The data that a page cannot do without. If it is not found, now or later, nor is the page. */
export async function pageFeed(load) {
  const own = Object.assign(feed(load), { isVital: true });
  await own.loaded;
  if (own.error) throw own.error;
  return own;
}

const feedsIn = (root) => [...new Set([...root.querySelectorAll(".slot")].map((box) => feeds.get(box)))].filter(Boolean);

export const loaded = (page) => Promise.all(feedsIn(page).map((one) => one.loaded));
export const poll = () => feedsIn(document).forEach((one) => one.poll());

/** After a filter has changed, or an event was sent. */
export const refresh = () => Promise.all(feedsIn(document).map((one) => one.reload()));
