// "Where can I run?": the nodes that have so many GPUs free, and when the others will.

import { count, empty, h, hostsLink, moment, plural, span, table, update } from "./dom.js";

/**
 * Nodes that could take the job at the same time, and in the same way.
 * @typedef {object} Group
 * @property {string} nodes A host list.
 * @property {number} count
 * @property {number | null} start
 * @property {number | null} until
 * @property {string} options
 * @property {string | null} obstacle
 */

/**
 * @typedef {object} Answer
 * @property {number} now
 * @property {string[]} types
 * @property {number} node_count
 * @property {number} gpus_per_node
 * @property {string} gres
 * @property {number} suitable How many nodes have enough such GPUs.
 * @property {number} ready How many of those have them free.
 * @property {{start: number, options: string} | null} first
 * @property {Group[]} groups
 * @property {number} left_out
 */

/**
 * @param {number} start
 * @param {number} now
 */
function when(start, now) {
  return start === now ? "now" : `in ${span(start - now)}`;
}

/**
 * When too few nodes are left for a job that takes the first start, or null if enough stay free.
 * @param {Answer} answer
 */
function latestEnd({ node_count, first, groups }) {
  if (!first) return null;
  const usable = groups.filter(({ start, options }) => start !== null && start <= first.start && options === first.options);
  let left = usable.reduce((sum, group) => sum + group.count, 0);
  const ending = usable.flatMap((group) => (group.until === null ? [] : [{ ...group, until: group.until }]));
  for (const group of ending.toSorted((one, other) => one.until - other.until)) {
    left -= group.count;
    if (left < node_count && group.until > first.start) return group.until;
  }
  return null;
}

/** @param {Answer} answer */
function verdict(answer) {
  const { now, node_count, gpus_per_node, gres, ready, first } = answer;
  const isWide = node_count > 1;
  const need = isWide && h("p", null, `That takes ${plural(node_count, "node")}, with ${plural(gpus_per_node, "GPU")} on each.`);
  if (!first) return h("div.card.callout", null, h("b", null, "No time can be told."), need);
  const isNow = first.start === now;
  const headline = isNow ? `Free now on ${plural(ready, "node")}.` : `Free ${when(first.start, now)}, at ${moment(first.start)}.`;
  const words = ["sbatch", ...first.options.split(" "), isWide && `--nodes=${node_count}`, `--gres=${gres}`].filter(Boolean);
  const command = words.map((word, place) => [place > 0 && " ", h("span", null, word)]);
  const end = latestEnd(answer);
  const limit = end !== null && h("p", null, `Add a --time that ends before ${moment(end)}, or the job will wait.`);
  return h(isNow ? "div.card.callout.good" : "div.card.callout", null, h("b", null, headline), need, h("p", null, h("code", null, command)), limit);
}

/** @param {Answer} answer */
function groupTable({ now, groups }) {
  /** @type {import("./views.js").Column<Group>[]} */
  const columns = [
    ["Nodes", (group) => hostsLink(group.nodes), "sentence"],
    ["Count", (group) => count(group.count), "number"],
    ["Free", (group) => (group.start === null ? "not known" : when(group.start, now))],
    ["Until", (group) => (group.until === null ? null : moment(group.until))],
    ["With", (group) => (group.options ? h("code", null, group.options) : null), "sentence"],
    ["In the way now", (group) => group.obstacle, "sentence"],
  ];
  const rows = groups.map((group) => ({ ...group, key: group.nodes }));
  return table(columns, rows, undefined, ".folding");
}

/**
 * @param {import("./views.js").Context} context
 * @returns {import("./views.js").View}
 */
export function whereView({ root, parameters, remember, load, poll }) {
  const gpus = h("input", { type: "number", name: "gpus", min: 1, max: 1000000, required: "", value: parameters.get("gpus") ?? 1 });
  const type = h("select", { name: "type" });
  const body = h("div");
  gpus.oninput = () => {
    if (!gpus.validity.valid) return;
    remember("gpus", gpus.valueAsNumber);
    poll();
  };
  type.onchange = () => {
    remember("type", type.value);
    poll();
  };
  root.append(h("div.bar", null, h("h1", null, "Where can I run?"), h("label", null, "GPUs ", gpus), h("label", null, "Type ", type)), body);

  /** @param {string[]} types */
  function offerTypes(types) {
    const chosen = parameters.get("type") ?? "";
    const options = [...new Set(["", ...types, chosen])].map((name) => h("option", { value: name, "data-key": name }, name || "any"));
    update(type, options);
    if (type.value !== chosen) type.value = chosen;
  }

  /** @type {import("./views.js").View["refresh"]} */
  async function refresh(session, isLatest) {
    /** @type {Answer} */
    const answer = await load(`where?${parameters}`);
    if (!isLatest()) return;
    offerTypes(answer.types);
    if (!answer.suitable) return update(body, empty("The cluster has too few such GPUs."));
    const remarks = [
      answer.left_out > 0 && `${plural(answer.left_out, "further node")} not listed.`,
      "This is for a job with the least CPUs, memory and time. Times go by time limits, and jobs that wait may come first.",
      session.private.jobs && "The ends of other users’ jobs are hidden.",
      !session.user && "Sign in to count your own reservations, partitions and limits.",
    ];
    update(body, verdict(answer), groupTable(answer), h("p.faint", null, remarks.filter(Boolean).join(" ")));
  }
  return { title: "Where can I run?", seconds: 5, refresh };
}
