// Charts stretch with their box. Their labels are HTML, so they stay readable on a phone.
import { card, disclosure, empty, text, trainingLink } from "./basics.js";
import { h, svg } from "./dom.js";
import { chance, count, likely, number, sum } from "./format.js";
import { dateColumn, list, numberColumn } from "./list.js";
import { day, month, now } from "./time.js";

/** Each row has a `label`, a `fraction` of the full width and a `value`; perhaps a `note`, `tone` and `mark`. */
export const bars = (rows) =>
  h("ul.bars", rows.map((row) =>
    h("li",
      h(".line", h("span.name", row.label, row.note && h("span.aside", row.note)), h("span.figure", row.value)),
      h(".track",
        h(`.fill.${row.tone ?? "accent"}`, { style: { width: `${100 * row.fraction}%` } }),
        row.mark && h(".mark", { style: { left: `${100 * row.mark}%` } })))));

export const trainingBar = (one, whole, value = number(one.people)) =>
  ({ label: trainingLink(one), note: one.group && text(one.group), fraction: one.people / whole, value });

const canvas = (label, ...shapes) =>
  svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": label }, shapes);

const frame = (kind, levels, labels, drawing) =>
  h(`.chart.${kind}`,
    h(".levels", levels.map((level) => h("span", level))),
    h(".plot", drawing),
    h(".labels", labels.map((label) => h("span", label))));

/** The least round, even number that is no smaller. */
function roundUp(value) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return [1, 1.2, 1.6, 2, 3, 4, 6, 8, 10].map((step) => Math.round(step * unit))
    .find((top) => top >= value && top % 2 === 0);
}

export function columns(values, labels, describe, name) {
  const top = roundUp(Math.max(...values));
  const width = 100 / Math.max(values.length, 12);
  const start = 50 - (width * values.length) / 2;
  const shapes = values.map((value, at) =>
    svg("rect",
      { class: "column", x: start + (at + 0.14) * width, width: 0.72 * width, y: 100 - (100 * value) / top, height: (100 * value) / top },
      svg("title", {}, describe(value, at))));
  return frame("columns", [top, top / 2, 0].map(number), labels, canvas(name, shapes));
}

const SPANS = [[1, "week"], [4, "four weeks"], [13, "13 weeks"], [52, "52 weeks"]];

/** A column is as many weeks as it takes to fit them all. The last may be fewer. */
export function weekCard(weeks) {
  if (!weeks.length) return card("Completions", null, empty("No completions yet"));
  const [size, span] = SPANS.find(([length]) => weeks.length <= 60 * length) ?? SPANS.at(-1);
  const spans = [...Map.groupBy(weeks, (_, at) => Math.floor(at / size)).values()]
    .map((some) => ({ start: some[0].start, completions: sum(some, "completions") }));
  const labels = spans.length < 12
    ? ["", `From ${day(weeks[0].start)}`, ""]
    : [spans[0], spans[spans.length >> 1], spans.at(-1)].map((one) => month(one.start));
  const describe = (value, at) => `${count(value, "completion")} from ${day(spans[at].start)}`;
  return card("Completions", `${count(sum(weeks, "completions"), "first completion")}, in each ${span} (UTC)`,
    columns(spans.map((one) => one.completions), labels, describe, "Completions over time"),
    disclosure("weeks", "Show as a table", list({
      name: "Completions over time", rows: spans, size: 10,
      columns: [dateColumn("From", (one) => one.start), numberColumn("Completions", (one) => one.completions)],
    })));
}

/** An estimate holds until the next one, so the line steps. The band is the likely range. */
export function skillChart(skill, history) {
  const [from, until] = [+new Date(history[0].at), Math.max(now(), +new Date(history.at(-1).at))];
  const x = (point) => (100 * (new Date(point.at) - from)) / Math.max(until - from, 1);
  // Of estimates too close together to be told apart, the last one stands.
  const points = [...history, { ...skill, at: until }]
    .filter((point, at, all) => !at || at >= all.length - 2 || x(all[at + 1]) - x(point) > 0.3);
  const trace = (height) => points.slice(0, -1).flatMap((point, at) => {
    const last = at === points.length - 2 ? points.at(-1) : point;
    return [[x(point), height(point)], [x(points[at + 1]), height(last)]];
  }).map(([across, up]) => `${across},${100 - 100 * up}`);
  const band = [...trace((point) => likely(point)[1]), ...trace((point) => likely(point)[0]).reverse()];
  const drawing = canvas(`${skill.skill} over time`,
    svg("polygon", { class: "band", points: band.join(" ") }),
    svg("polyline", { class: "trend", points: trace((point) => chance(point.mean)).join(" ") }));
  return frame("skill", ["100%", "50%", "0%"], [month(from), "Today"], drawing);
}

/** A lift over time in its interval. Zero is the middle line, so that neither side looks larger. */
export function liftChart(points, label) {
  const [from, until] = [points[0], points.at(-1)].map((point) => +new Date(point.at));
  // The first days' intervals can dwarf the rest, and may leave the plot.
  const reach = Math.max(...points.slice(points.length >> 2).flatMap((point) => [-point.low, point.high]));
  const top = roundUp(1000 * reach) / 1000;
  const trace = (name) => points.map((point) =>
    `${(100 * (new Date(point.at) - from)) / Math.max(until - from, 1)},${50 - (50 * point[name]) / top}`);
  const drawing = canvas(label,
    svg("polygon", { class: "band", points: [...trace("high"), ...trace("low").reverse()].join(" ") }),
    svg("line", { class: "zero", x1: 0, x2: 100, y1: 50, y2: 50 }),
    svg("polyline", { class: "trend", points: trace("lift").join(" ") }));
  return frame("lift", [`+${top}`, "0", `−${top}`], [day(from), day(until)], drawing);
}

const GROUPS_SHOWN = 8;
const GAP = 2.5;

/** Ribbons between the groups that have the largest flows, and the `flows` that they stand for. */
export function flowChart(largest) {
  const groups = [...new Set(largest.flatMap((flow) => [flow.source, flow.target]))].slice(0, GROUPS_SHOWN);
  const rank = (group) => groups.indexOf(group);
  const flows = largest.filter((flow) => rank(flow.source) >= 0 && rank(flow.target) >= 0);
  // Each group gets some room beside its share, so that the labels of small ones do not collide.
  const scale = (100 - 2 * GAP * groups.length) / sum(flows, "moves");

  function side(own, other) {
    const tops = new Map();
    let y = 0;
    const nodes = groups.flatMap((group) => {
      const attached = flows.filter((flow) => flow[own] === group).sort((a, b) => rank(a[other]) - rank(b[other]));
      const top = (y += GAP);
      for (const flow of attached) {
        tops.set(flow, y);
        y += flow.moves * scale;
      }
      const height = y - top;
      y += GAP;
      return attached.length ? [{ group, top, height }] : [];
    });
    const labels = nodes.map(({ group, top, height }) =>
      h("span", { style: { top: `${top + height / 2}%` }, title: group }, text(group)));
    return { tops, nodes, labels };
  }

  const [left, right] = [side("source", "target"), side("target", "source")];
  const ribbons = flows.map((flow) => {
    const [a, b, thick] = [left.tops.get(flow), right.tops.get(flow), flow.moves * scale];
    const d = `M2,${a} C50,${a} 50,${b} 98,${b} v${thick} C50,${b + thick} 50,${a + thick} 2,${a + thick}Z`;
    return svg("path", { d, class: `ribbon hue${rank(flow.source)}` },
      svg("title", {}, `${flow.source} to ${flow.target}: ${count(flow.moves, "move")}`));
  });
  const ends = [left, right].flatMap(({ nodes }, at) => nodes.map(({ group, top, height }) =>
    svg("rect", { x: 98 * at, width: 2, y: top, height, class: `hue${rank(group)}` })));
  const chart = h(".flows",
    h(".names.from", left.labels),
    canvas("Flows between technology groups", ribbons.reverse(), ends),
    h(".names.to", right.labels));
  return { chart, flows };
}
