// Every node and GPU: cards for a small cluster or a narrow search, and a dense drawing for the rest.

import { denseMap } from "./dense.js";
import { GPU_STATES, count, empty, gpuMark, h, meter, nodeLink, plural, update } from "./dom.js";

const MOST_CARDS = 240;

function read([nodes, jobs]) {
  return nodes.map(([name, state, open, partitions, type, cpus, gpus, ids]) => {
    const held = ids.map((id) => jobs[id]);
    const users = [...new Set(held.map(([, user]) => user))];
    const names = [...new Set(held.map(([, , name]) => name))];
    return { name, state, open, partitions, type, cpus, gpus, held, users, names };
  });
}

function matches(node, words) {
  const text = [node.name, node.state, node.partitions, node.type, node.held.map(([, user, name]) => `${user} ${name}`)].join(" ").toLowerCase();
  const isJob = (word) => node.held.some(([label]) => label === word || label.startsWith(`${word}_`));
  return words.every((word) => text.includes(word) || isJob(word));
}

function tally(nodes) {
  const counts = Object.fromEntries(Object.keys(GPU_STATES).map((letter) => [letter, 0]));
  for (const node of nodes) for (const letter of node.gpus) counts[letter]++;
  return counts;
}

function describe(node) {
  const gpus = Object.entries(tally([node])).filter(([, amount]) => amount).map(([letter, amount]) => `${amount} ${GPU_STATES[letter]}`);
  const parts = [node.name, node.state, gpus.length && `GPUs: ${gpus.join(", ")}`, `${node.cpus[0]} of ${node.cpus[1]} CPUs`, node.users.join(", ")];
  return parts.filter(Boolean).join(" · ");
}

function card(node) {
  const label = describe(node);
  return h(
    node.open ? "a.card.node" : "a.card.node.closed",
    { href: nodeLink(node.name), title: label, "aria-label": label },
    h("span.title", null, h("b", null, node.name), h("small", null, node.state)),
    node.gpus && h("span.gpus", null, [...node.gpus].map(gpuMark)),
    meter(node.cpus[0] / node.cpus[1]),
    h("span.title", null, h("small", null, h("bdi", null, node.names.join(", "))), h("small.whole", null, `${node.cpus.join("/")}\u00a0CPUs`)),
  );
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
  const search = h("input", { type: "search", "aria-label": "Search the map", placeholder: "Node, partition, GPU type, user or job  ( / )", value: parameters.get("search") });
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
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const found = words.length ? nodes.filter((node) => matches(node, words)) : nodes;
    const [counts, wanted] = [tally(found), parameters.get("with")];
    for (const button of legend) {
      update(button.querySelector("b"), count(counts[button.dataset.state]));
      button.ariaPressed = button.dataset.state === wanted;
    }
    const shown = wanted ? found.filter((node) => node.gpus.includes(wanted)) : found;
    update(summary, (shown.length < nodes.length ? `${count(shown.length)} of ` : "") + plural(nodes.length, "node"));
    const groups = [...Map.groupBy(shown, (node) => `${node.partitions} ${node.type} ${node.gpus.length}`).values()];
    groups.sort((a, b) => b[0].gpus.length - a[0].gpus.length);
    const isDense = shown.length > MOST_CARDS;
    dense.draw(isDense ? groups : []);
    update(cards, !shown.length && empty("No node matches."), !isDense && groups.map((group) => [heading(group), h("div.nodes", null, group.map(card))]));
  }

  async function refresh() {
    nodes = read(await load("map"));
    draw();
  }
  return { title: "Map", seconds: 2, refresh };
}
