// The queue, with the reason that each waiting job has.

import { choice, count, cut, empty, h, span, stateBadge, table, update } from "./dom.js";

const EXPLANATION_MS = 20000;

export const JOB_COLUMNS = [
  ["Job", (job) => h("a", { href: `#/job/${/^\d+_\d+$/.test(job.label) ? job.label : job.id}` }, cut(job.label))],
  ["Name", (job) => cut(job.name)],
  ["User", (job) => job.user],
  ["Partition", (job) => cut(job.partition)],
  ["State", (job) => stateBadge(job.state)],
  ["GPUs", (job) => job.gpus || (Object.keys(job.tres).some((name) => /^gres\/(mps|shard|tile)/.test(name)) ? "part" : null), "number"],
  ["CPUs", (job) => job.tres.cpu, "number"],
  ["Waited or run", (job) => span(job.seconds), "number"],
  ["Limit", (job) => (job.limit_minutes ? span(job.limit_minutes * 60) : null), "number"],
  ["Nodes or reason", (job) => cut(job.reason ?? job.nodes ?? "")],
];

export const hiddenJobs = (session) => session.private.jobs && (session.user ? "Other users’ jobs are hidden." : "Jobs are hidden. Sign in to see yours.");

/** What `trestle why` says after its first line, which only repeats the reason. */
export async function explanation(load, job) {
  const lines = await load(`why/${job.id}`).catch(() => []);
  return lines.slice(1);
}

export function queueView({ root, parameters, remember, load, poll, signal }) {
  const set = (key, value) => (remember("page", null), remember(key, value), poll());
  const search = h("input", { type: "search", "aria-label": "Search the queue", placeholder: "Job, name, user, account, partition or nodes  ( / )", value: parameters.get("search") });
  let [queue, hidden, typing, isExplaining] = [null, false, 0, false];
  search.oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(() => signal.aborted || set("search", search.value), 200);
  };
  const states = choice({ "": "All", waiting: "Waiting", running: "Running" }, parameters.get("state") ?? "", (state) => set("state", state));
  const [previous, next] = [["Previous", -1], ["Next", 1]].map(([label, step]) => h("button", { type: "button", onclick: () => set("page", queue.page + step) }, label));
  const [summary, list, place, privacy] = [h("span.faint.end"), h("div"), h("span"), h("p.faint")];
  const pager = h("div.bar.pager", { hidden: "" }, previous, place, next);
  root.append(h("div.bar", null, h("h1", null, "Queue"), search, states, summary), privacy, list, pager);

  const known = new Map();
  function draw() {
    const why = (job) => job.reason && h("tr.why", { "data-key": `why ${job.id}` }, h("td"), h("td", { colspan: JOB_COLUMNS.length - 1 }, known.get(job.id)?.lines.join(" ") ?? "…"));
    update(list, queue.jobs.length ? table(JOB_COLUMNS, queue.jobs, why, ".folding") : empty(hidden || (parameters.size ? "No job matches." : "The queue is empty.")));
  }

  /** Asks about one job at a time, for as long as any on the page has no recent explanation. */
  async function explain() {
    const isDue = (job) => job.reason && (known.get(job.id)?.reason !== job.reason || Date.now() - known.get(job.id).at > EXPLANATION_MS);
    isExplaining = true;
    for (let job; !signal.aborted && !document.hidden && (job = queue.jobs.find((own) => own.reason && !known.has(own.id)) ?? queue.jobs.find(isDue)); ) {
      known.set(job.id, { reason: job.reason, lines: await explanation(load, job), at: Date.now() });
      draw();
    }
    isExplaining = false;
  }

  async function refresh(session, isLatest) {
    const fresh = await load(`queue?${parameters}`);
    if (!isLatest()) return;
    queue = fresh;
    for (const id of known.keys()) if (!queue.jobs.some((job) => job.id === id)) known.delete(id);
    hidden = hiddenJobs(session);
    update(summary, (!hidden || queue.jobs.length > 0) && `${count(queue.running)} running, ${count(queue.waiting)} waiting${hidden ? " that you may see" : ""}`);
    update(privacy, queue.jobs.length > 0 && hidden);
    update(place, `Page ${count(queue.page)} of ${count(queue.pages)}`);
    [pager.hidden, previous.disabled, next.disabled] = [queue.pages === 1, queue.page === 1, queue.page === queue.pages];
    draw();
    if (!isExplaining) explain();
  }
  return { title: "Queue", seconds: 2, refresh };
}
