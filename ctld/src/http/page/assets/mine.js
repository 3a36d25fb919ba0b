// A signed-in user's own jobs, and the log of one of them.

import { count, empty, h, span, table, update } from "./dom.js";
import { COLUMNS, jobSubject } from "./job_rows.js";
import { LogPanel } from "./log.js";

/** @typedef {import("./job_rows.js").JobRow & {has_log: boolean}} OwnJob */

const { job, name, state, gpus, nodes, end, ran, outcome } = COLUMNS;

/** @type {import("./job_rows.js").Column<OwnJob>} */
const elapsed = ["Waited or run", (own) => span(own.seconds), "number"];

/**
 * @param {import("./views.js").Context} context
 * @returns {import("./views.js").View}
 */
export function mineView({ root, parameters, remember, load, poll }) {
  const summary = h("span.faint.end");
  const unfinished = h("div.own-jobs");
  const ended = h("div.own-jobs");
  const log = new LogPanel(load, poll);
  root.append(h("div.bar", null, h("h1", null, "My jobs"), summary), unfinished, log.element, ended);

  /** The job whose log is shown. Once there is one, new jobs do not take its place. */
  let followed = parameters.get("log");
  /** @type {OwnJob | undefined} */
  let lastSeen;
  let isJustChosen = false;

  /** @type {import("./job_rows.js").Column<OwnJob>} */
  const logColumn = ["Log", (own) => (own.has_log ? logButton(own) : null)];

  /** @param {OwnJob} own */
  function logButton(own) {
    const subject = jobSubject(own);
    const onclick = () => {
      followed = subject;
      isJustChosen = true;
      remember("log", subject);
      poll();
    };
    const attributes = { type: "button", "aria-label": `Show the log of job ${own.label}`, "aria-pressed": subject === followed };
    return h("button", { ...attributes, "data-job": subject, onclick }, "Show");
  }

  /** @type {import("./views.js").View["refresh"]} */
  async function refresh(session, isLatest) {
    if (!session.user) {
      update(unfinished, empty("Sign in to see your jobs and their logs."));
      return;
    }
    /** @type {{running: number, waiting: number, is_partial: boolean, jobs: OwnJob[], ended: OwnJob[]}} */
    const mine = await load("mine");
    if (!isLatest()) return;
    const all = [...mine.jobs, ...mine.ended];
    lastSeen = all.find((own) => jobSubject(own) === followed) ?? lastSeen ?? all.find((own) => own.has_log);
    followed = lastSeen ? jobSubject(lastSeen) : null;

    const user = encodeURIComponent(session.user);
    const queueColumns = [job, name, state, gpus, nodes, elapsed, outcome, logColumn];
    update(summary, `${count(mine.running)} running, ${count(mine.waiting)} waiting`);
    update(
      unfinished,
      mine.jobs.length ? table(queueColumns, mine.jobs, undefined, ".folding") : empty("You have no job in the queue."),
      mine.is_partial && h("p", null, h("a", { href: `#/queue?search=${user}` }, "The rest are in the queue")),
    );
    update(
      ended,
      mine.ended.length > 0 && [
        h("h2", null, "Ended lately", h("small", null, h("a", { href: `#/ended?user=${user}` }, "Search all"))),
        table([job, name, state, gpus, end, ran, outcome, logColumn], mine.ended, undefined, ".folding"),
      ],
    );

    if (!lastSeen) {
      log.hide();
      return;
    }
    await log.follow(jobSubject(lastSeen), `Log of job ${lastSeen.label}`, lastSeen.end != null);
    if (isJustChosen) log.element.scrollIntoView({ block: "nearest" });
    isJustChosen = false;
  }
  return { title: "My jobs", seconds: 2, refresh };
}
