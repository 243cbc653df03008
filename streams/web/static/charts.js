// Charts stretch with their box. Their labels are HTML, so they stay readable on a phone.
import { h, svg } from "./dom.js";
import { chance, count, day, likely, month, number } from "./format.js";
import { text } from "./parts.js";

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

/** Over a long span a column is four weeks, counted back from the latest. */
export function weekColumns(weeks) {
  const size = weeks.length > 60 ? 4 : 1;
  const spans = [];
  for (let end = weeks.length; end >= size; end -= size) spans.unshift(weeks.slice(end - size, end));
  const totals = spans.map((span) => span.reduce((sum, week) => sum + week.completions, 0));
  const marks = spans.length < 12 ? [] : [spans[0], spans[spans.length >> 1], spans.at(-1)];
  const labels = marks.length ? marks.map((span) => month(span[0].start)) : ["", `From ${day(weeks[0].start)}`, ""];
  const describe = (value, at) => `${count(value, "completion")} from ${day(spans[at][0].start)}`;
  return {
    note: size > 1 ? "First completions in each four weeks" : "First completions in each week",
    chart: columns(totals, labels, describe, "Completions over time"),
  };
}

/** An estimate holds until the next one, so the line steps. The band is the likely range. */
export function skillChart(skill, history) {
  const [from, until] = [+new Date(history[0].at), Math.max(Date.now(), +new Date(history.at(-1).at))];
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

const GROUPS_SHOWN = 8;
const GAP = 2.5;

/** Ribbons between the groups that have the largest flows. A ribbon's thickness is its count. */
export function flowChart(largest) {
  const groups = [...new Set(largest.flatMap((flow) => [flow.source, flow.target]))].slice(0, GROUPS_SHOWN);
  const rank = (group) => groups.indexOf(group);
  const flows = largest.filter((flow) => rank(flow.source) >= 0 && rank(flow.target) >= 0);
  const total = (some) => some.reduce((sum, flow) => sum + flow.moves, 0);
  // Each group gets some room beside its share, so that the labels of small ones do not collide.
  const scale = (100 - 2 * GAP * groups.length) / total(flows);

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
  return h(".flows",
    h(".names.from", left.labels),
    canvas("Flows between technology groups", ribbons.reverse(), ends),
    h(".names.to", right.labels));
}
