// A job's past: how it ended, each attempt, and the restarts that faults have cost it.

import { count, h, moment, plural, span, table } from "./dom.js";
import { COLUMNS, keyed } from "./job_rows.js";

/**
 * @typedef {object} Restart
 * @property {number} time
 * @property {string} cause
 * @property {number} lost_seconds
 */

/**
 * A job that only an MCS label lets the viewer see has none of these but `why`.
 * @typedef {object} Past
 * @property {string[]} why What `trestle why` says of its end. Only its owner and administrators get any.
 * @property {import("./job_rows.js").JobRow[]} [attempts] The latest, the oldest first.
 * @property {Restart[]} [restarts] Likewise.
 * @property {number} [restart_count]
 * @property {number} [lost_seconds]
 * @property {number | null} [goodput] From 0 to 1.
 */

/** @type {import("./job_rows.js").Column<import("./job_rows.js").JobRow>[]} */
const ATTEMPT_COLUMNS = [
  ["Run", (attempt) => (attempt.attempt ?? 0) + 1],
  COLUMNS.state,
  COLUMNS.nodes,
  COLUMNS.start,
  COLUMNS.end,
  COLUMNS.ran,
  COLUMNS.outcome,
];

/** @type {import("./job_rows.js").Column<Restart>[]} */
const RESTART_COLUMNS = [
  ["When", (restart) => moment(restart.time)],
  ["Lost", (restart) => span(restart.lost_seconds), "number"],
  ["Cause", (restart) => restart.cause, "sentence"],
];

/**
 * @param {string[]} lines
 * @param {boolean} isFine
 */
export function endingCard(lines, isFine) {
  if (lines.length === 0) return null;
  const paragraph = (/** @type {string} */ line) => h(line.startsWith(" ") ? "p.detail" : "p", null, line.trim());
  return h(`div.card.callout.ending${isFine ? ".fine" : ""}`, null, lines.map(paragraph));
}

/** @param {Past} job */
export function ending({ why, attempts }) {
  const last = attempts?.at(-1);
  const forOthers = last?.ending ? [`It ${last.ending}.`] : [];
  return endingCard(why.length ? why : forOthers, last?.state === "COMPLETED");
}

/**
 * @param {Past} job
 * @returns {[string, string | null][]}
 */
export function restartFacts(job) {
  const requeues = job.attempts?.at(-1)?.attempt;
  return [
    ["Requeued", requeues ? plural(requeues, "time") : null],
    ["Restarts after faults", job.restart_count ? count(job.restart_count) : null],
    ["Lost to restarts", job.restart_count ? span(job.lost_seconds) : null],
    // Rounded down, so that a job that has lost time never shows 100.
    ["Goodput", job.goodput == null ? null : `${Math.floor(job.goodput * 1000) / 10} %`],
  ];
}

/** @param {Past} job */
export function attemptTables({ attempts = [], restarts = [] }) {
  return [
    attempts.length > 1 && h("section.attempts", null, h("h2", null, "Attempts"), table(ATTEMPT_COLUMNS, keyed(attempts), undefined, ".folding")),
    restarts.length > 0 && h("section.restarts", null, h("h2", null, "Restarts after faults"), table(RESTART_COLUMNS, restarts)),
  ];
}
