// An array: its tasks summed up by state, and a page of them.

import { endingCard } from "./attempts.js";
import { count, empty, facts, h, plural, span, stateBadge, table } from "./dom.js";
import { COLUMNS } from "./job_rows.js";

/**
 * @typedef {object} StateSum
 * @property {string} state
 * @property {number} count
 * @property {string} tasks Their first ranges of indexes.
 */

/**
 * @typedef {object} JobArray
 * @property {number} id
 * @property {import("./job_rows.js").JobRow} first
 * @property {StateSum[]} states
 * @property {import("./job_rows.js").JobRow[]} tasks Those of this page.
 * @property {number} page
 * @property {number} pages
 * @property {string[]} why
 */

/** Other states follow these. */
const STATE_ORDER = ["PENDING", "RUNNING", "COMPLETED"];
const { job, state, nodes, start, ran, outcome } = COLUMNS;

/** @param {StateSum} sum */
function rank(sum) {
  const place = STATE_ORDER.indexOf(sum.state);
  return place < 0 ? STATE_ORDER.length : place;
}

/**
 * @param {JobArray} array
 * @param {string[]} whyItWaits
 * @param {Pick<import("./views.js").Context, "parameters" | "remember" | "poll">} context
 */
export function drawArray(array, whyItWaits, { parameters, remember, poll }) {
  const { first, page, pages } = array;
  const chosen = parameters.get("state");

  /**
   * @param {string | null} wantedState
   * @param {number} wantedPage
   */
  function show(wantedState, wantedPage) {
    remember("state", wantedState);
    remember("page", wantedPage > 1 ? wantedPage : null);
    poll();
  }

  /** @param {StateSum} sum */
  function stateButton(sum) {
    const isChosen = sum.state === chosen;
    const attributes = { type: "button", "data-key": sum.state, "aria-pressed": isChosen, onclick: () => show(isChosen ? null : sum.state, 1) };
    return h("button", attributes, h("b", null, count(sum.count)), " ", stateBadge(sum.state), " ", h("small", { title: sum.tasks }, sum.tasks));
  }

  /**
   * @param {string} label
   * @param {number} wantedPage
   */
  function pageButton(label, wantedPage) {
    const disabled = wantedPage < 1 || wantedPage > pages ? "" : null;
    return h("button", { type: "button", disabled, onclick: () => show(chosen, wantedPage) }, label);
  }

  const states = array.states.toSorted((one, other) => rank(one) - rank(other));
  // The last task of the chosen state may have left it, and the choice must still be there to undo.
  if (chosen && !states.some((sum) => sum.state === chosen)) states.push({ state: chosen, count: 0, tasks: "" });
  const total = states.reduce((sum, own) => sum + own.count, 0);
  const isFine = array.states.every((sum) => STATE_ORDER.includes(sum.state));
  return [
    h("div.bar", null, h("h1", null, `Array ${array.id} · `, h("bdi", null, first.name)), h("span.faint", null, plural(total, "task"))),
    h("div.task-states", null, states.map(stateButton)),
    whyItWaits.length > 0 && h("div.card.callout", null, h("b", null, "Waiting"), whyItWaits.map((line) => h("p", null, line))),
    endingCard(array.why, isFine),
    facts([
      ["User", first.user],
      ["Account", first.account],
      ["Partition", first.partition],
      ["GPUs for a task", first.gpus || null],
      ["Time limit", first.limit_minutes ? span(first.limit_minutes * 60) : "none"],
    ]),
    h("h2", null, "Tasks"),
    array.tasks.length ? table([job, state, nodes, start, ran, outcome], array.tasks, undefined, ".folding") : empty("No task to show."),
    Math.max(page, pages) > 1 &&
      h("div.bar.pager", null, pageButton("Previous", Math.min(page - 1, pages)), `Page ${count(page)} of ${count(pages)}`, pageButton("Next", page + 1)),
  ];
}
