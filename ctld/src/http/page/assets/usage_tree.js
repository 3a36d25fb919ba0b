// Usage by account, as a tree in which an account has all that lies beneath it.

import { count, cut, decimal, empty, h, meter, table } from "./dom.js";

/**
 * An account or one of its users. What lies beneath an account follows it.
 * @typedef {object} Line
 * @property {string} name
 * @property {number} depth
 * @property {boolean} is_user
 * @property {number} gpu_seconds
 * @property {number} cpu_seconds
 * @property {number} jobs
 */

/** @typedef {Line & {key: string, isOpen: boolean}} ShownLine */

/** In a tree of more lines than this, only the root is open at first. */
const MOST_OPEN_LINES = 40;

export class UsageTree {
  /**
   * The accounts that the viewer has opened or closed.
   * @type {Map<string, boolean>}
   */
  #isOpen = new Map();
  #redraw;

  /** @param {() => void} redraw */
  constructor(redraw) {
    this.#redraw = redraw;
  }

  /** @param {Line[]} lines */
  #shown(lines) {
    /** @type {ShownLine[]} */
    const shown = [];
    let account = "";
    let closedDepth = Infinity;
    for (const line of lines) {
      if (line.depth > closedDepth) continue;
      if (!line.is_user) account = line.name;
      const isOpen = this.#isOpen.get(account) ?? (line.depth === 0 || lines.length <= MOST_OPEN_LINES);
      closedDepth = line.is_user || isOpen ? Infinity : line.depth;
      shown.push({ ...line, key: line.is_user ? `${account}/${line.name}` : `${account}:`, isOpen });
    }
    return shown;
  }

  /** @param {ShownLine} line */
  #name(line) {
    const onclick = () => {
      this.#isOpen.set(line.name, !line.isOpen);
      this.#redraw();
    };
    const name = cut(line.name || "(no account)");
    const element = line.is_user ? h("span.branch", null, name) : h("button.branch", { type: "button", "aria-expanded": line.isOpen, onclick }, name);
    return h("span.indent", null, Array.from({ length: line.depth }, () => h("i")), element);
  }

  /** @param {Line[]} lines */
  draw(lines) {
    const most = lines.reduce((largest, line) => Math.max(largest, line.gpu_seconds), 0);
    /** @type {import("./job_rows.js").Column<ShownLine>[]} */
    const columns = [
      ["Account or user", (line) => this.#name(line)],
      ["GPU-hours", (line) => decimal(line.gpu_seconds / 3600), "number"],
      ["", (line) => meter(line.gpu_seconds / most), "wide"],
      ["CPU-hours", (line) => decimal(line.cpu_seconds / 3600), "number"],
      ["Jobs", (line) => count(line.jobs), "number"],
    ];
    const content = lines.length ? table(columns, this.#shown(lines)) : empty("Nothing to show for this period.");
    return h("section.usage-tree", null, h("h2", null, "By account", h("small", null, "Each includes those beneath it.")), content);
  }
}
