// Who holds GPUs that do nothing, now and over the week.

import { count, cut, decimal, empty, facts, h, meter, plural, span, table, update } from "./dom.js";
import { COLUMNS } from "./job_rows.js";

/**
 * @template Row
 * @typedef {import("./job_rows.js").Column<Row>} Column
 */

/**
 * @typedef {import("./job_rows.js").JobRow & {idle: number, idle_seconds: number}} IdleJob
 * @typedef {{user: string, idle: number, jobs: number}} Holder
 * @typedef {{user: string, accounts: string, allocated: number, measured: number, idle: number}} WeekRow In GPU-seconds.
 */

/**
 * @typedef {object} Now
 * @property {number} below_percent
 * @property {boolean} is_private
 * @property {number} measured The GPUs that jobs hold whole, and that report their utilization.
 * @property {number} idle
 * @property {number} job_count
 * @property {IdleJob[]} jobs
 * @property {Holder[]} users
 */

/**
 * @typedef {object} Week
 * @property {number} measured
 * @property {number} idle
 * @property {number} user_count
 * @property {WeekRow[]} users
 */

const hours = (/** @type {number} */ seconds) => decimal(seconds / 3600);

/**
 * @param {number} part
 * @param {number} whole
 */
function percent(part, whole) {
  return whole ? `${count((100 * part) / whole)} %` : null;
}

/** @type {Column<IdleJob>[]} */
const JOB_COLUMNS = [
  COLUMNS.job,
  COLUMNS.name,
  COLUMNS.user,
  ["Idle GPUs", (job) => `${count(job.idle)} of ${count(job.gpus)}`, "number"],
  ["Idle for", (job) => span(job.idle_seconds), "number"],
  COLUMNS.nodes,
];

/** @type {Column<Holder>[]} */
const HOLDER_COLUMNS = [
  ["User", (holder) => cut(holder.user)],
  ["Idle GPUs", (holder) => count(holder.idle), "number"],
  ["Jobs", (holder) => count(holder.jobs), "number"],
];

/** @param {Now} now */
function drawNow(now) {
  const heading = h("h2", null, "Now", h("small", null, `GPUs whose last sample was below ${now.below_percent} %.`));
  if (now.idle === 0) {
    const whose = now.is_private ? "No job that you may see" : "No job";
    return [heading, empty(now.measured ? `${whose} holds an idle GPU.` : `${whose} holds a GPU that reports its utilization.`)];
  }
  const rest = now.job_count - now.jobs.length;
  const holders = now.users.map((holder) => ({ ...holder, key: holder.user }));
  return [
    heading,
    h("div.idle-now", null, table(HOLDER_COLUMNS, holders), table(JOB_COLUMNS, now.jobs, undefined, ".folding")),
    rest > 0 && h("p.faint", null, `And ${plural(rest, "further job")}.`),
  ];
}

/** @param {Week} week */
function drawWeek(week) {
  const heading = h("h2", null, "The last 7 days", h("small", null, "A job counts once it has ended."));
  if (week.idle === 0) {
    return [heading, empty(week.measured ? "No GPU stood idle." : "No job to show has ended whose GPUs reported their utilization.")];
  }
  /** @type {Column<WeekRow>[]} */
  const columns = [
    ["User", (row) => h("a", { href: `#/ended?user=${encodeURIComponent(row.user)}` }, cut(row.user))],
    ["Idle GPU-hours", (row) => hours(row.idle), "number"],
    ["", (row) => meter(row.idle / week.users[0].idle), "wide"],
    ["Idle share", (row) => percent(row.idle, row.measured), "number"],
    ["GPU-hours held", (row) => hours(row.allocated), "number"],
    ["Accounts", (row) => (row.accounts ? cut(row.accounts) : null)],
  ];
  const rest = week.user_count - week.users.length;
  return [
    heading,
    table(columns, week.users.map((row) => ({ ...row, key: row.user })), undefined, ".folding"),
    rest > 0 && h("p.faint", null, `And ${count(rest)} more, whom `, h("code", null, "sreport user IdleGPUs"), " lists."),
  ];
}

/**
 * @param {Now} now
 * @param {Week | null} week
 */
function draw(now, week) {
  const totals = [
    ["Idle GPUs now", now.measured ? `${count(now.idle)} of ${count(now.measured)}` : null],
    ["Idle GPU-hours in 7 days", week?.measured ? hours(week.idle) : null],
    ["Idle share", week && percent(week.idle, week.measured)],
  ];
  return [
    h("div.bar", null, h("h1", null, "Waste")),
    now.is_private && h("p.faint", null, "Some of what other users run is private here, and is left out."),
    totals.some(([, value]) => value) && facts(totals, ".large"),
    h("section.now", null, drawNow(now)),
    week && h("section.week", null, drawWeek(week)),
  ];
}

/**
 * @param {import("./views.js").Context} context
 * @returns {import("./views.js").View}
 */
export function wasteView({ root, load }) {
  /** @type {Week | null} */
  let week = null;

  /** @type {import("./views.js").View["refresh"]} */
  async function refresh(_session, isLatest) {
    const now = await load("waste/now");
    // The week of a busy cluster takes a while to sum up.
    if (isLatest()) update(root, draw(now, week));
    week = await load("waste/week");
    if (isLatest()) update(root, draw(now, week));
  }
  return { title: "Waste", seconds: 5, refresh };
}
