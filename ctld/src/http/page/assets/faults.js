// What is out of service now, and faults and repairs by node.

import { choice, count, cut, empty, h, hostsLink, moment, table, update } from "./dom.js";

/** @typedef {{nodes: string, gpu: string | null, since: number | null, text: string}} Outage */
/** @typedef {{time: number, node: string, kind: keyof typeof KINDS, text: string}} Incident */

/**
 * A node's line of `trestle faults`.
 * @typedef {object} Tally
 * @property {string} node
 * @property {number} faults
 * @property {number} jobs_hurt
 * @property {number} repairs
 * @property {number | null} last_fault_time
 * @property {string} last_fault
 */

/** @typedef {{count: number, nodes: Tally[], events: Incident[]}} Past */

const KINDS = { fault: "Fault", progress: "Repair", repaired: "Repaired", job_hurt: "Job hurt" };
const PERIODS = { 1: "24 hours", 7: "7 days", 30: "30 days", 365: "A year" };

/** @type {import("./views.js").Column<Outage>[]} */
const OUTAGE_COLUMNS = [
  ["Nodes", (outage) => hostsLink(outage.nodes), "sentence"],
  ["GPU", (outage) => outage.gpu && cut(outage.gpu)],
  ["Since", (outage) => outage.since && moment(outage.since)],
  ["Cause", (outage) => h("bdi", null, outage.text), "sentence wide"],
];

/** @type {import("./views.js").Column<Tally>[]} */
const TALLY_COLUMNS = [
  ["Node", (tally) => hostsLink(tally.node)],
  ["Faults", (tally) => count(tally.faults), "number"],
  ["Jobs hurt", (tally) => count(tally.jobs_hurt), "number"],
  ["Repairs", (tally) => count(tally.repairs), "number"],
  ["Last", (tally) => tally.last_fault_time && moment(tally.last_fault_time)],
  ["Last fault", (tally) => h("bdi", null, tally.last_fault), "sentence wide"],
];

/** @type {import("./views.js").Column<Incident>[]} */
const INCIDENT_COLUMNS = [
  ["Time", (incident) => moment(incident.time)],
  ["Kind", (incident) => KINDS[incident.kind]],
  ["Event", (incident) => h("bdi", null, incident.text), "sentence wide"],
];

/**
 * Null if `PrivateData` hides it.
 * @param {import("./views.js").Context["load"]} load
 * @param {Record<string, string>} parameters
 * @returns {Promise<Past | null>}
 */
async function loadPast(load, parameters) {
  try {
    return await load(`faults?${new URLSearchParams(parameters)}`);
  } catch (error) {
    if (error instanceof Error && "status" in error && error.status === 403) return null;
    throw error;
  }
}

/**
 * The last part of a node's view.
 * @param {import("./views.js").Context["load"]} load
 * @param {string} node
 */
export async function faultsOfNode(load, node) {
  const past = await loadPast(load, { node, days: "365" });
  if (!past?.events.length) return null;
  const rows = past.events.map((incident) => ({ ...incident, key: `${incident.time} ${incident.text}` }));
  const heading = h("h2", null, "Faults and repairs", h("small", null, "The latest first, within a year"));
  return h("section.faults", null, heading, table(INCIDENT_COLUMNS, rows, undefined, ".folding"));
}

/**
 * @param {number} all
 * @param {number} shown
 * @param {string} command
 */
function rest(all, shown, command) {
  return all > shown && h("p.faint", null, `And ${count(all - shown)} more: see ${command}.`);
}

/** @param {{count: number, rows: Outage[]}} outages */
function drawPresent(outages) {
  if (!outages.count) return empty("No node or GPU is down, drained or faulty.");
  const rows = outages.rows.map((outage) => ({ ...outage, key: `${outage.nodes} ${outage.gpu}` }));
  return [table(OUTAGE_COLUMNS, rows, undefined, ".folding"), rest(outages.count, rows.length, "sinfo -R and trestle gpus")];
}

/** @param {Past | null} past */
function drawPast(past) {
  if (!past) return empty("Past faults are hidden.");
  if (!past.count) return empty("No fault in this period.");
  const rows = past.nodes.map((tally) => ({ ...tally, key: tally.node }));
  return [table(TALLY_COLUMNS, rows, undefined, ".folding"), rest(past.count, rows.length, "trestle faults")];
}

/**
 * @param {import("./views.js").Context} context
 * @returns {import("./views.js").View}
 */
export function faultsView({ root, parameters, remember, load, poll }) {
  const days = () => parameters.get("days") ?? "30";
  const periods = choice(PERIODS, days(), (/** @type {string} */ chosen) => {
    remember("days", chosen);
    poll();
  });
  const present = h("div.outages");
  const ranking = h("div.ranking");
  root.append(
    h("div.bar", null, h("h1", null, "Faults")),
    h("h2", null, "Out of service now"),
    present,
    h("h2", null, "Faults and repairs by node"),
    h("div.bar", null, periods),
    ranking,
  );

  /** @type {import("./views.js").View["refresh"]} */
  async function refresh(_session, isLatest) {
    const [outages, past] = await Promise.all([load("outages"), loadPast(load, { days: days() })]);
    if (!isLatest()) return;
    update(present, drawPresent(outages));
    update(ranking, drawPast(past));
  }
  return { title: "Faults", seconds: 5, refresh };
}
