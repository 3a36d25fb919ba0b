// Every node and GPU: cards for a small cluster or a narrow search, and a dense drawing for the rest.

import { denseMap } from "./dense.js";
import { GPU_STATES, count, empty, gpuMark, h, meter, nodeLink, plural, update } from "./dom.js";
import { UNSOUGHT, searchNodes } from "./search.js";

const MOST_CARDS = 240;
const MOST_REASONS = 12;
const MOST_NAMED = 8;

function read([nodes, jobs]) {
  return nodes.map(([name, state, open, partitions, runs, cpus, gpus, ids, note]) => {
    const types = runs.flatMap(([length, type]) => Array(length).fill(type));
    const type = [...new Set(runs.map(([, type]) => type))].filter(Boolean).join(" + ");
    const held = ids.map((id) => jobs[id]);
    const users = [...new Set(held.map(([, user]) => user))];
    const names = [...new Set(held.map(([, , name]) => name))];
    return { name, state, open, partitions, type, types, cpus, gpus, note, held, users, names };
  });
}

function tally(nodes) {
  const counts = Object.fromEntries(Object.keys(GPU_STATES).map((letter) => [letter, 0]));
  for (const node of nodes) for (const letter of node.gpus) if (letter !== UNSOUGHT) counts[letter]++;
  return counts;
}

/** A node's GPUs by type, as `[type, letters]`. The type is told only where there are several. */
function byType({ gpus, types }) {
  const groups = [...Map.groupBy(gpus, (_, place) => types[place])];
  return groups.map(([type, letters]) => [groups.length > 1 && (type ?? "other"), letters]);
}

function describe(node) {
  const states = (gpus) => Object.entries(tally([{ gpus }])).filter(([, amount]) => amount).map(([letter, amount]) => `${amount} ${GPU_STATES[letter]}`).join(", ");
  const gpus = byType(node).map(([type, letters]) => states(letters) && `${type || "GPUs"}: ${states(letters)}`);
  const parts = [node.name, node.state, node.note, ...gpus, `${node.cpus[0]} of ${node.cpus[1]} CPUs`, node.users.join(", ")];
  return parts.filter(Boolean).join(" · ");
}

function card(node) {
  const label = describe(node);
  return h(
    node.open ? "a.card.node" : "a.card.node.closed",
    { href: nodeLink(node.name), title: label, "aria-label": label },
    h("span.title", null, h("b", null, node.name), h("small", null, node.state)),
    byType(node).map(([type, letters]) => h("span.gpus", null, letters.map(gpuMark), type && h("small", null, type))),
    meter(node.cpus[0] / node.cpus[1]),
    h("span.title", null, h("small", null, h("bdi", null, node.names.join(", "))), h("small.whole", null, `${node.cpus.join("/")}\u00a0CPUs`)),
    node.note && h("bdi.note", null, node.note),
  );
}

/** What the cards would say of the nodes that take no jobs, since the dense map has no room for it. */
function reasons(nodes) {
  const groups = [...Map.groupBy(nodes.filter((node) => !node.open && node.note), (node) => node.note)].sort((a, b) => b[1].length - a[1].length);
  const line = ([note, own]) => {
    const links = own.slice(0, MOST_NAMED).map((node) => [" ", h("a", { href: nodeLink(node.name) }, node.name)]);
    return h("p", { "data-key": note }, h("bdi", null, note), ":", links, own.length > MOST_NAMED && ` and ${count(own.length - MOST_NAMED)} more`);
  };
  const rest = groups.length > MOST_REASONS && h("p.faint", null, `And ${plural(groups.length - MOST_REASONS, "other reason")}.`);
  return groups.length > 0 && h("div.card.callout.reasons", null, h("b", null, "Taking no jobs"), groups.slice(0, MOST_REASONS).map(line), rest);
}

function heading(nodes) {
  const [first] = nodes;
  const { f, ...rest } = tally(nodes);
  const gpus = Object.values(rest).reduce((sum, amount) => sum + amount, f);
  const figures = [plural(nodes.length, "node"), gpus && `${count(f)} of ${plural(gpus, "GPU")} free`];
  return h("h2", null, [first.partitions, first.type].filter(Boolean).join(" · ") || "Nodes", h("small", null, figures.filter(Boolean).join(", ")));
}

export function mapView({ root, parameters, remember, load, signal }) {
  let nodes = null;
  const search = h("input", { type: "search", "aria-label": "Search the map", placeholder: "Nodes, partition, GPU type, user or job  ( / )", value: parameters.get("search") });
  search.oninput = () => (remember("search", search.value), draw());
  const legend = Object.entries(GPU_STATES).map(([letter, name]) => {
    const onclick = () => (remember("with", parameters.get("with") === letter ? null : letter), draw());
    return h("button", { type: "button", "data-state": letter, title: `Only nodes with a GPU that is ${name}`, onclick }, gpuMark(letter), h("b", null, "–"), h("small", null, name));
  });
  const [summary, cards] = [h("span.faint.end", { role: "status" }), h("div")];
  const dense = denseMap(describe, heading, signal);
  root.append(h("h1.unseen", null, "Map"), h("div.legend", null, legend), h("div.bar", null, search, summary), cards, dense.element);

  function draw() {
    if (!nodes) return;
    const found = searchNodes(nodes, search.value);
    const [counts, wanted] = [tally(found), parameters.get("with")];
    for (const button of legend) {
      update(button.querySelector("b"), count(counts[button.dataset.state]));
      button.ariaPressed = button.dataset.state === wanted;
    }
    const shown = wanted ? found.filter((node) => node.gpus.includes(wanted)) : found;
    update(summary, (shown.length < nodes.length ? `${count(shown.length)} of ` : "") + plural(nodes.length, "node"));
    const kind = (node) => `${node.partitions} ${node.type} ${node.gpus.length}`;
    const groups = [...Map.groupBy(shown, kind).values()];
    groups.sort((a, b) => b[0].gpus.length - a[0].gpus.length);
    const isDense = shown.length > MOST_CARDS;
    dense.draw(isDense ? groups : []);
    update(cards, !shown.length && empty("No node matches."), isDense ? reasons(shown) : groups.map((group) => h("section", { "data-key": kind(group[0]) }, heading(group), h("div.nodes", null, group.map(card)))));
  }

  async function refresh() {
    nodes = read(await load("map"));
    draw();
  }
  return { title: "Map", seconds: 2, refresh };
}
