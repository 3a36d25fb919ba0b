// Building elements and wording figures. Text only ever enters the page as text nodes and attribute values.

import { mend, setHandler } from "./mend.js";

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) setHandler(element, name, value);
    else if (value != null) element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

/** `h("a.node.closed", {href}, ...children)` */
export function h(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElement(tag), { class: classes.join(" ") || null, ...attributes }, children);
}

export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Gives `parent` these children, touching only what differs, so that focus and selected text outlast a refresh. */
export function update(parent, ...children) {
  mend(parent, fill(document.createDocumentFragment(), null, children));
}

export const GPU_STATES = { f: "free", a: "allocated", i: "allocated but idle", s: "shared", r: "reserved", t: "stranded", c: "closed to you", x: "unhealthy", o: "unavailable" };

export const count = (number) => Math.round(number).toLocaleString("en");
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const decimal = (number) => number.toLocaleString("en", { maximumFractionDigits: number < 1 ? 2 : number < 100 ? 1 : 0 });
export const size = (mb) => (mb >= 1 << 20 ? `${decimal(mb / (1 << 20))} TiB` : mb >= 1024 ? `${decimal(mb / 1024)} GiB` : `${count(mb)} MiB`);
const year = (time) => (new Date(time * 1000).getFullYear() === new Date().getFullYear() ? undefined : "numeric");
export const moment = (time) => new Date(time * 1000).toLocaleString([], { year: year(time), month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", hourCycle: "h23" });

export function span(seconds) {
  const units = [[86400, "d"], [3600, "h"], [60, "min"], [1, "s"]];
  const first = units.findIndex(([length]) => seconds >= length);
  if (first < 0) return "0 s";
  const parts = units.map(([length, name], place) => [Math.floor((seconds % (units[place - 1]?.[0] ?? Infinity)) / length), name]);
  return parts.slice(first, first + 2).filter(([amount]) => amount).map((part) => part.join(" ")).join(" ");
}

/** Users' text, cut to its column and kept from turning the text beside it around. */
export const cut = (text) => h("bdi.cut", { title: text }, text);
export const gpuMark = (letter) => h(`span.gpu.${letter}`);
export const empty = (text) => h("p.card.empty", null, text);
export const nodeLink = (name) => `#/node/${encodeURIComponent(name)}`;
export const hostsLink = (list) => h("a.hosts", { href: /[[,]/.test(list) ? `#/?search=${encodeURIComponent(list)}` : nodeLink(list), title: list }, list);

export function meter(share) {
  const bar = h("i");
  bar.style.width = `${(100 * Math.min(share || 0, 1)).toFixed(1)}%`;
  return h("span.meter", null, bar);
}

export function facts(pairs, kind = "") {
  const given = pairs.filter(([, value]) => value != null && value !== "");
  return h(`dl.card.facts${kind}`, null, given.map(([name, value]) => h("div", { "data-key": name }, h("dt", null, name), h("dd", null, value))));
}

/** A column is `[heading, cell(row), class]`. `after` may give a further table row for each. A `.folding` table becomes cards on a phone. */
export function table(columns, rows, after = () => null, variant = "") {
  const field = (label, content, kind) => h("td", { class: kind, "data-label": label, "data-empty": content == null ? "" : null }, content ?? "–");
  const line = (row) => h("tr", { "data-key": row.key ?? row.id ?? row.name }, columns.map(([name, cell, kind]) => field(name, cell(row), kind)));
  const head = h("tr", null, columns.map(([name, , kind]) => h("th", { scope: "col", class: kind }, name)));
  return h(`div.card.scroll${variant}`, null, h("table", null, h("thead", null, head), h("tbody", null, rows.map((row) => [line(row), after(row)]))));
}

/** Buttons of which one is pressed. */
export function choice(options, current, choose) {
  const buttons = Object.entries(options).map(([value, label]) => {
    const onclick = (event) => {
      buttons.forEach((button) => button.setAttribute("aria-pressed", button === event.currentTarget));
      choose(value);
    };
    return h("button", { type: "button", "aria-pressed": value === current, onclick }, label);
  });
  return buttons;
}

export function stateBadge(state) {
  const marks = { RUNNING: "▶", PENDING: "◷", COMPLETED: "✓", SUSPENDED: "‖", CANCELLED: "–", COMPLETING: "…", CONFIGURING: "…" };
  const word = state[0] + state.slice(1).toLowerCase().replaceAll("_", " ");
  return h(`span.state.${state in marks ? state : "bad"}`, null, h("span", { "aria-hidden": true }, `${marks[state] ?? "✕"} `), word);
}
