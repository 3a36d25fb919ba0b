// One node: its GPUs and its jobs.

import { GPU_STATES, empty, facts, gpuMark, h, size, table, update } from "./dom.js";
import { JOB_COLUMNS } from "./queue.js";

function holder({ job_id, user, gres, units, of_units }) {
  const part = gres === "gpu" ? "" : ` (${units}/${of_units} ${gres})`;
  return h("div", null, job_id ? [h("a", { href: `#/job/${job_id}` }, job_id), ` ${user}`] : "private", part);
}

function note(gpu) {
  return [gpu.fault, gpu.drain_reason, gpu.foreign_pids.length && "in use outside any job"].filter(Boolean).join("; ") || null;
}

const unit = (value, name) => (value == null ? null : `${value} ${name}`);
const memory = ({ memory_used_mb: used, memory_mb: all }) => [used, all].filter((mb) => mb != null).map(size).join(" of ") || null;

export function nodeView({ root, subject, load }) {
  async function refresh() {
    const node = await load(`node/${subject}`);
    const columns = [
      ["GPU", (gpu) => gpu.index, "number"],
      ["State", (gpu) => [gpuMark(node.letters[gpu.index]), ` ${GPU_STATES[node.letters[gpu.index]]}`]],
      ["Model", (gpu) => gpu.model || null],
      ["Job", (gpu) => (gpu.holders.length ? gpu.holders.map(holder) : null)],
      ["Use", (gpu) => unit(gpu.utilization_percent, "%"), "number"],
      ["Memory", memory, "number"],
      ["Power", (gpu) => unit(gpu.power_watts, "W"), "number"],
      ["Temperature", (gpu) => unit(gpu.temperature_celsius, "°C"), "number"],
      ["Note", note],
    ];
    update(
      root,
      h("div.bar", null, h("h1", null, node.name), h("span.faint", null, node.state)),
      node.reason && h("div.card.callout", null, h("p", null, node.reason)),
      facts([
        ["Partitions", node.partitions.join(", ")],
        ["CPUs allocated", node.cpus.join(" of ")],
        ["Memory allocated", node.memory_mb.map(size).join(" of ")],
        ["Load", node.load],
        ["Features", node.features.join(", ")],
      ]),
      node.gpus.length > 0 && [h("h2", null, "GPUs"), table(columns, node.gpus)],
      h("h2", null, "Jobs"),
      node.jobs.length ? table(JOB_COLUMNS, node.jobs) : empty("No job to show."),
    );
  }
  return { title: subject, seconds: 2, refresh };
}
