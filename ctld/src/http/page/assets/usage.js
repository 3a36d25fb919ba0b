// GPU-hours by account and by user, and waiting times.

import { choice, count, cut, decimal, empty, facts, h, meter, span, table, update } from "./dom.js";
import { UsageTree } from "./usage_tree.js";

const MOST_ROWS = 25;
const hours = (seconds) => decimal(seconds / 3600);
const section = (title, ...content) => h("section", null, h("h2", null, title), content);

function ranking(noun, rows) {
  const columns = [
    [noun, (row) => cut(row.name || "(none)")],
    ["GPU-hours", (row) => hours(row.gpu_seconds), "number"],
    ["", (row) => meter(row.gpu_seconds / rows[0].gpu_seconds), "wide"],
    ["CPU-hours", (row) => hours(row.cpu_seconds), "number"],
    ["Jobs", (row) => count(row.jobs), "number"],
  ];
  const rest = rows.length > MOST_ROWS && h("p.faint", null, `And ${count(rows.length - MOST_ROWS)} more, which sreport lists.`);
  return section(`By ${noun.toLowerCase()}`, rows.length ? table(columns, rows.slice(0, MOST_ROWS)) : empty("Nothing to show for this period."), rest);
}

function spreads(noun, rows) {
  const time = (name, key) => [name, (row) => span(row[key]), "number"];
  return table([[noun, (row) => cut(row.name)], ["Jobs", (row) => count(row.jobs), "number"], time("Median", "median"), time("9 in 10 within", "p90"), time("Longest", "longest")], rows, undefined, ".folding");
}

function histogram(bins) {
  const most = Math.max(...bins.map(([, jobs]) => jobs));
  return table([["Waited", ([name]) => name], ["Jobs", ([, jobs]) => count(jobs), "number"], ["", ([, jobs]) => meter(jobs / most), "wide"]], bins);
}

export function usageView({ root, parameters, remember, load, poll }) {
  const periods = choice({ 1: "24 hours", 7: "7 days", 30: "30 days" }, parameters.get("days") ?? "7", (days) => (remember("days", days), poll()));
  const body = h("div.usage");
  const accounts = new UsageTree(poll);
  root.append(h("div.bar", null, h("h1", null, "Usage"), periods), body);

  async function refresh(session, isLatest) {
    const { gpu_seconds, gpu_capacity, tree, users, waits } = await load(`usage?${parameters}`);
    if (!isLatest()) return;
    const totals = [
      ["GPU-hours", hours(gpu_seconds)],
      ["Of all GPU time", gpu_capacity ? `${decimal((100 * gpu_seconds) / gpu_capacity)} %` : null],
      ["Jobs started", count(waits.all?.jobs ?? 0)],
      ["Median wait", waits.all && span(waits.all.median)],
      ["9 in 10 started within", waits.all && span(waits.all.p90)],
    ];
    update(
      body,
      (session.private.usage || session.private.jobs) && h("p.faint", null, "Some of what other users have run is private here, and is left out."),
      facts(totals, ".large"),
      h("div.columns", null, accounts.draw(tree), ranking("User", users)),
      waits.all && h("div.columns", null, section("Waiting times", histogram(waits.histogram)), h("div", null, section("Waits by size", spreads("Size", waits.sizes)), section("Waits by partition", spreads("Partition", waits.partitions)))),
      waits.partial && h("p.faint", null, "The period has too many jobs, so waits are those of its earliest."),
    );
  }
  return { title: "Usage", seconds: 30, refresh };
}
