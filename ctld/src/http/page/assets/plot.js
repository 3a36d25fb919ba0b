// A small line plot over time.

import { h, svg } from "./dom.js";

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [250, 130, 34, 4, 14, 20];

/** A round number that is at least `value`, and has a round half. */
function ceiling(value) {
  const power = 10 ** Math.floor(Math.log10(value || 1));
  return [1, 2, 3, 4, 6, 8, 10].map((step) => step * power).find((top) => top >= value);
}

/** `lines` are lists as long as `times`, with null where nothing was measured. The second is dashed. */
export function plot({ title, unit, times, lines, top, remark }) {
  const measured = lines[0].filter((value) => value != null);
  if (!measured.length) return null;
  const most = top ?? ceiling(Math.max(...measured));
  const [first, last] = [times[0], times.at(-1)];
  const x = (time) => (LEFT + ((time - first) / (last - first || 1)) * (WIDTH - LEFT - RIGHT)).toFixed(1);
  const y = (value) => (HEIGHT - BOTTOM - (value / most) * (HEIGHT - TOP - BOTTOM)).toFixed(1);
  const path = (values) => values.map((value, at) => (value == null ? "" : `${values[at - 1] == null ? "M" : "L"}${x(times[at])} ${y(value)}h0`)).join("");
  const style = last - first > 86400 ? { weekday: "short", hour: "2-digit", minute: "2-digit" } : { timeStyle: last - first < 600 ? "medium" : "short" };
  const clock = (time) => new Date(time * 1000).toLocaleString([], { ...style, hourCycle: "h23" });
  const figure = (value, notation) => value.toLocaleString("en", { maximumFractionDigits: value < 10 || notation ? 2 : 0, notation });
  const mean = measured.reduce((sum, value) => sum + value) / measured.length;
  const summary = `last ${figure(measured.at(-1))}${unit}, mean ${figure(mean)}${unit}`;
  const level = (value) => [
    svg("path", { class: "grid", d: `M${LEFT} ${y(value)}H${WIDTH - RIGHT}` }),
    svg("text", { x: LEFT - 6, y: y(value), dy: 4, "text-anchor": "end" }, figure(value, "compact")),
  ];
  const drawing = svg(
    "svg",
    { class: "plot", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": `${title}: ${summary}` },
    [0, most / 2, most].map(level),
    measured.length === times.length && svg("path", { class: "area", d: `${path(lines[0])}V${y(0)}H${LEFT}Z` }),
    lines.map((values, place) => svg("path", { class: place ? "line second" : "line", d: path(values) })),
    svg("text", { x: LEFT, y: HEIGHT - 4 }, clock(first)),
    last > first && svg("text", { x: WIDTH - RIGHT, y: HEIGHT - 4, "text-anchor": "end" }, clock(last)),
  );
  return h("div.card", null, h("h3", null, title), h("div.faint", null, summary), drawing, remark && h("small.faint", null, remark));
}
