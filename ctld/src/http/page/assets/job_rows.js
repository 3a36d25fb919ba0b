// What the lists of jobs share: a job's row, and the columns that show it.

import { cut, h, moment, span, stateBadge } from "./dom.js";

/**
 * A job of the queue, or an attempt of the history.
 * @typedef {object} JobRow
 * @property {number} id
 * @property {string} label Such as 7, 7+1, 7_3 or 7_[4-9].
 * @property {string} name
 * @property {string} user
 * @property {string | null} account
 * @property {string} partition
 * @property {string} state
 * @property {string | null} reason Why it waits.
 * @property {string | null} [ending] What follows "It", once it has ended.
 * @property {number} gpus
 * @property {string | null} nodes
 * @property {number} submit
 * @property {number | null} start
 * @property {number | null} end
 * @property {number} seconds How long it has run, or in the queue how long it has waited.
 * @property {number | null} limit_minutes
 * @property {number} [attempt] From 0.
 */

/**
 * A heading, what to put in a row's cell, and the cells' class.
 * @template Row
 * @typedef {[string, (row: Row) => unknown, string?]} Column
 */

/**
 * One task goes by its label, since its id may be the whole array's too.
 * @param {JobRow} job
 */
export function jobSubject(job) {
  return /^\d+_\d+$/.test(job.label) ? job.label : String(job.id);
}

/**
 * The attempts of a job share its id, so a table needs more to tell their rows apart.
 * @template {JobRow} Row
 * @param {Row[]} jobs
 */
export function keyed(jobs) {
  return jobs.map((job) => ({ ...job, key: `${job.id}.${job.attempt}` }));
}

/** @param {JobRow} job */
function outcome(job) {
  if (!job.ending || job.state === "COMPLETED") return job.reason;
  return job.ending[0].toUpperCase() + job.ending.slice(1);
}

/** @satisfies {Record<string, Column<JobRow>>} */
export const COLUMNS = {
  job: ["Job", (job) => h("a", { href: `#/job/${jobSubject(job)}` }, cut(job.label))],
  name: ["Name", (job) => cut(job.name)],
  user: ["User", (job) => job.user],
  partition: ["Partition", (job) => cut(job.partition)],
  state: ["State", (job) => stateBadge(job.state)],
  gpus: ["GPUs", (job) => (job.gpus ? job.gpus.toLocaleString("en") : null), "number"],
  nodes: ["Nodes", (job) => job.nodes && cut(job.nodes)],
  start: ["Started", (job) => job.start && moment(job.start)],
  end: ["Ended", (job) => job.end && moment(job.end)],
  ran: ["Ran for", (job) => job.start && span(job.seconds), "number"],
  outcome: ["Why", outcome, "sentence"],
};
