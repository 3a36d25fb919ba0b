// One job: why it waits, what it holds on each node, and its use over time.

import { drawArray } from "./array.js";
import { attemptTables, ending, restartFacts } from "./attempts.js";
import { empty, facts, h, moment, nodeLink, plural, size, span, stateBadge, svg, update } from "./dom.js";
import { jobSubject } from "./job_rows.js";
import { LogPanel } from "./log.js";
import { plot } from "./plot.js";
import { explanation } from "./queue.js";

const [WIDTH, CORE, CHIP, ROW] = [400, 11, 42, 36];

/** Sockets side by side, each with its cores and, beneath, the GPUs beside it. Arcs are the links between GPUs. */
function wiring(share) {
  const held = new Set(share.cores);
  const sockets = [...Array(Math.max(1, share.sockets)).keys()];
  const room = (WIDTH - 8 * (sockets.length - 1)) / sockets.length;
  const left = (socket) => socket * (room + 8);
  const across = Math.max(1, Math.min(share.cores_per_socket, 16, Math.floor((room - 14) / CORE)));
  const tall = 30 + Math.ceil(share.cores_per_socket / across) * CORE;
  const drawSocket = (socket) => [
    svg("rect", { class: "socket", x: left(socket) + 0.5, y: 0.5, width: room - 1, height: tall, rx: 5 }),
    svg("text", { x: left(socket) + 8, y: 16 }, `Socket ${socket}`),
    [...Array(share.cores_per_socket).keys()].map((core) => {
      const kind = held.has(socket * share.cores_per_socket + core) ? "part held" : "part";
      return svg("rect", { class: kind, x: left(socket) + 8.5 + (core % across) * CORE, y: 24.5 + Math.floor(core / across) * CORE, width: CORE - 3, height: CORE - 3, rx: 1.5 });
    }),
  ];

  const isPlaced = share.gpus.every((gpu) => gpu.socket != null && gpu.socket < sockets.length);
  const chips = [...Map.groupBy(share.gpus, (gpu) => (isPlaced ? gpu.socket : 0))].flatMap(([socket, gpus]) => {
    const pitch = (isPlaced ? room : WIDTH) / gpus.length;
    return gpus.map((gpu, place) => ({ ...gpu, x: left(socket) + pitch * (place + 0.5), width: Math.min(CHIP, pitch - 3) }));
  });
  const [top, bottom] = [tall + 14, tall + 14 + ROW];
  const drawChip = (gpu) => {
    const kind = gpu.held ? " held" : "";
    const text = (y, words) => svg("text", { class: kind, x: gpu.x, y, "text-anchor": "middle" }, words);
    const isMeasured = gpu.utilization != null && gpu.width > 30;
    return svg(
      "g",
      null,
      svg("title", null, [`GPU ${gpu.index}`, gpu.model, gpu.part].filter(Boolean).join(", ")),
      isPlaced && svg("path", { class: `wire${kind}`, d: `M${gpu.x} ${tall + 1}V${top}` }),
      svg("rect", { class: `part${kind}`, x: gpu.x - gpu.width / 2, y: top, width: gpu.width, height: ROW, rx: 4 }),
      text(top + (isMeasured ? 15 : 22), gpu.width > 38 ? `GPU ${gpu.index}` : gpu.index),
      isMeasured && text(top + 29, `${gpu.utilization}%`),
    );
  };
  const links = chips.flatMap((a) => chips.filter((b) => b.index > a.index && a.links[b.index] > 0).map((b) => ({ a, b, count: a.links[b.index], held: a.held && b.held })));
  const depth = ({ a, b }) => 10 + Math.abs(a.x - b.x) / 4;
  const drawLink = (link) =>
    svg("path", { class: link.held ? "wire held" : "wire", "stroke-width": link.held ? 1.6 : 1, d: `M${link.a.x} ${bottom}Q${(link.a.x + link.b.x) / 2} ${bottom + depth(link)} ${link.b.x} ${bottom}` });
  const height = (chips.length ? bottom + Math.max(0, ...links.map(depth)) / 2 : tall) + 3;

  const own = chips.filter((gpu) => gpu.held);
  const counts = links.filter((link) => link.held).map((link) => link.count);
  const [pairs, least, most] = [(own.length * (own.length - 1)) / 2, Math.min(...counts), Math.max(...counts)];
  const words = [
    `${plural(share.cores.length, "core")} on socket ${[...new Set(share.cores.map((core) => Math.floor(core / share.cores_per_socket)))].join(" and ")}`,
    share.memory_mb > 0 && size(share.memory_mb),
    own.length > 0 && `GPU ${own.map((gpu) => (gpu.part ? `${gpu.index} (${gpu.part})` : gpu.index)).join(", ")}`,
    counts.length > 0 && `${counts.length} of ${plural(pairs, "pair")} linked, by ${least < most ? `${least} to ` : ""}${plural(most, "link")}`,
  ].filter(Boolean).join(" · ");
  return h(
    "div.card",
    null,
    h("h3", null, h("a", { href: nodeLink(share.node) }, share.node), h("small", null, own[0]?.model)),
    svg("svg", { class: "wiring", viewBox: `0 0 ${WIDTH} ${height}`, role: "img", "aria-label": words }, sockets.map(drawSocket), links.sort((a, b) => a.held - b.held).map(drawLink), chips.map(drawChip)),
    h("small.faint", null, words),
  );
}

function plots({ series, gpus, state }) {
  const times = series.time;
  const all = [
    plot({ title: "GPU utilization", unit: " %", times, top: 100, lines: [series.utilization, ...(gpus > 1 ? [series.least_utilization] : [])], remark: gpus > 1 && "Dashed: the least used GPU." }),
    plot({ title: "GPU memory", unit: " GiB", times, lines: [series.memory_mb.map((mb) => mb && mb / 1024)] }),
    plot({ title: "GPU power", unit: " W", times, lines: [series.watts] }),
    plot({ title: "Load of its nodes", unit: "", times, lines: [series.load] }),
  ].filter(Boolean);
  return all.length ? h("div.columns.narrow", null, all) : empty(state === "RUNNING" ? "No sample has been taken yet." : "The controller has no samples of this job.");
}

export function jobView({ root, subject, parameters, remember, load, poll }) {
  const [above, log, below] = [h("div"), new LogPanel(load, poll), h("div")];
  root.append(above, log.element, below);

  async function refresh(session, isLatest) {
    const job = await load(`job/${subject}?${parameters}`);
    const why = job.reason || job.states?.some((sum) => sum.state === "PENDING") ? await explanation(load, job) : null;
    if (!isLatest()) return;
    if (job.states) return update(above, drawArray(job, why ?? [], { parameters, remember, poll }));
    const others = (job.tres.node ?? 0) - job.shares.length;
    update(
      above,
      h("div.bar", null, h("h1", null, `Job ${job.label} · `, h("bdi", null, job.name)), stateBadge(job.state)),
      why && h("div.card.callout", null, h("b", null, `Waiting: ${job.reason}`), why.map((line) => h("p", null, line))),
      ending(job),
      facts([
        ["Array", job.array && h("a", { href: `#/job/${job.array}` }, job.array)],
        ["User", job.user],
        ["Account", job.account],
        ["Partition", job.partition],
        ["QOS", job.qos],
        ["Nodes", job.nodes ?? job.tres.node],
        ["GPUs", job.gpus || null],
        ["CPUs", job.tres.cpu],
        ["Memory", job.tres.mem ? size(job.tres.mem) : null],
        ["Submitted", moment(job.submit)],
        ["Expected to start", job.expected && moment(job.expected)],
        ["Started", job.start && moment(job.start)],
        ["Ended", job.end && moment(job.end)],
        [job.reason ? "Has waited" : "Has run", span(job.seconds)],
        ["Time limit", job.limit_minutes ? span(job.limit_minutes * 60) : "none"],
        ...restartFacts(job),
      ]),
      attemptTables(job),
    );
    update(
      below,
      job.start && [h("h2", null, "Use over time"), plots(job)],
      job.shares.length > 0 && [
        h("h2", null, "Placement", h("small", null, "Filled cores and GPUs are the job’s. Arcs are links between GPUs.")),
        h("div.columns.fixed", null, job.shares.map(wiring)),
        others > 0 && h("p.faint", null, `${plural(others, "further node")} not drawn.`),
      ],
    );
    if (job.has_log) await log.follow(jobSubject(job), "Log", job.end != null);
  }
  return { title: `Job ${subject}`, seconds: 3, refresh };
}
