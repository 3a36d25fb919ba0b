// One node: its GPUs and its jobs.

import { GPU_STATES, empty, facts, gpuMark, h, size, table, update } from "./dom.js";
import { faultsOfNode } from "./faults.js";
import { JOB_COLUMNS, hiddenJobs } from "./queue.js";

function holder({ job_id, user, gres, units, of_units }) {
  const part = gres === "gpu" ? "" : ` (${units}/${of_units} ${gres})`;
  return h("div", null, job_id ? [h("a", { href: `#/job/${job_id}` }, job_id), ` ${user}`] : "private", part);
}

function note(gpu) {
  return [gpu.fault, gpu.drain_reason, gpu.obstacle ?? (gpu.foreign_pids.length && "in use outside any job")].filter(Boolean).join("; ") || null;
}

const unit = (value, name) => (value == null ? null : `${value} ${name}`);
const memory = ({ memory_used_mb: used, memory_mb: all }) => [used, all].filter((mb) => mb != null).map(size).join(" of ") || null;

export function nodeView({ root, subject, load }) {
  async function refresh(session) {
    const node = await load(`node/${subject}`);
    const faults = await faultsOfNode(load, node.name);
    const columns = [
      ["GPU", (gpu) => gpu.index, "number"],
      ["State", (gpu) => [gpuMark(node.letters[gpu.index]), ` ${GPU_STATES[node.letters[gpu.index]]}`]],
      ["Type", (gpu) => gpu.type || null],
      ["Model", (gpu) => (gpu.model === gpu.type ? null : gpu.model)],
      ["Job", (gpu) => (gpu.holders.length ? gpu.holders.map(holder) : null)],
      ["Use", (gpu) => unit(gpu.utilization_percent, "%"), "number"],
      ["Memory", memory, "number"],
      ["Power", (gpu) => unit(gpu.power_watts, "W"), "number"],
      ["Temperature", (gpu) => unit(gpu.temperature_celsius, "°C"), "number"],
      ["Note", note, "sentence"],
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
      node.gpus.length > 0 && [h("h2", null, "GPUs"), table(columns, node.gpus, undefined, ".folding")],
      h("h2", null, "Jobs"),
      node.jobs.length ? table(JOB_COLUMNS, node.jobs, undefined, ".folding") : empty(hiddenJobs(session) || "No job is on it."),
      node.jobs.length > 0 && session.private.jobs && h("p.faint", null, hiddenJobs(session)),
      faults,
    );
  }
  return { title: subject, seconds: 2, refresh };
}
