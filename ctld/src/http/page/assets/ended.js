// A search of the jobs that have ended.

import { empty, h, table, update } from "./dom.js";
import { COLUMNS, keyed } from "./job_rows.js";

const TYPING_MS = 250;
const { job, name, user, partition, state, gpus, end, ran, outcome } = COLUMNS;

/**
 * The seconds at which a day begins, by the browser's clock.
 * @param {string} date Such as 2027-01-20.
 * @param {number} daysLater
 */
function midnight(date, daysLater) {
  const day = new Date(`${date}T00:00`);
  day.setDate(day.getDate() + daysLater);
  return String(day.getTime() / 1000);
}

/**
 * The address keeps dates, and the controller is asked in seconds.
 * @param {URLSearchParams} parameters
 */
function query(parameters) {
  const asked = new URLSearchParams(parameters);
  const from = parameters.get("from");
  const to = parameters.get("to");
  if (from) asked.set("since", midnight(from, 0));
  if (to) asked.set("until", midnight(to, 1));
  return asked;
}

/**
 * @param {import("./views.js").Context} context
 * @returns {import("./views.js").View}
 */
export function endedView({ root, parameters, remember, load, poll, signal }) {
  let typing = 0;
  /** @type {string | null} */
  let next = null;

  /**
   * @param {string} label
   * @param {string} key
   * @param {string} type
   */
  function field(label, key, type) {
    const input = h("input", { type, name: key, value: parameters.get(key), autocapitalize: "off", spellcheck: "false" });
    input.oninput = () => {
      remember(key, input.value.trim());
      remember("before", null);
      clearTimeout(typing);
      typing = setTimeout(() => signal.aborted || poll(), TYPING_MS);
    };
    return h(`label.${key}`, null, label, input);
  }

  /** @param {string | null} place */
  function turnTo(place) {
    remember("before", place);
    poll();
  }

  const fields = [
    field("Name, or part of it", "name", "search"),
    field("Job id", "job", "text"),
    field("User", "user", "text"),
    field("Ended from", "from", "date"),
    field("To", "to", "date"),
  ];
  const latest = h("button", { type: "button", onclick: () => turnTo(null) }, "Latest");
  const older = h("button", { type: "button", onclick: () => turnTo(next) }, "Older");
  const pager = h("div.bar.pager", { hidden: "" }, latest, older);
  const list = h("div");
  root.append(h("div.bar", null, h("h1", null, "Ended jobs")), h("div.filters", { role: "search" }, fields), list, pager);

  /** A half-typed id is refused, and the rows of the search before must not pass for its answer. */
  async function search() {
    try {
      return await load(`ended?${query(parameters)}`);
    } catch (error) {
      const refusal = /** @type {Error & {status?: number}} */ (error);
      if (refusal.status !== 400) throw error;
      return { jobs: [], next: null, complaint: `${refusal.message}.` };
    }
  }

  /** @type {import("./views.js").View["refresh"]} */
  async function refresh(session, isLatest) {
    const page = await search();
    if (!isLatest()) return;
    next = page.next;
    latest.disabled = !parameters.has("before");
    older.disabled = !next;
    pager.hidden = latest.disabled && older.disabled;

    const columns = [job, name, user, partition, state, gpus, end, ran, outcome];
    let content = table(columns, keyed(page.jobs), undefined, ".folding");
    if (session.private.jobs && !session.user) {
      content = empty("Jobs are private here. Sign in to see yours.");
    } else if (page.jobs.length === 0) {
      const nothing = session.private.jobs ? "No job that you may see has ended." : "No job has ended.";
      content = empty(page.complaint ?? (parameters.size ? "No job matches." : nothing));
    }
    update(list, session.private.jobs && session.user && h("p.faint", null, "Other users’ jobs are private here."), content);
  }
  return { title: "Ended jobs", seconds: 10, refresh };
}
