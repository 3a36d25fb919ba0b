// Each account's guarantee, and what it borrows and lends.

import { cut, decimal, empty, h, size, table, update } from "./dom.js";

/**
 * A line of `trestle quota`.
 * @typedef {object} Row
 * @property {string} account
 * @property {string} tres
 * @property {number} guarantee
 * @property {number} share
 * @property {number} used
 * @property {number} borrowed
 * @property {number} lent
 */

const PARTS = { own: "used of its share", lent: "lent", unused: "unused", borrowed: "borrowed" };

/**
 * The share, and past its end what is borrowed.
 * @param {Row} row
 * @param {number} scale The amount that fills the bar.
 */
function bar({ share, used, borrowed, lent }, scale) {
  const own = used - borrowed;
  const amounts = { own, lent, unused: share - own - lent, borrowed };
  const parts = Object.entries(amounts).filter(([, amount]) => amount > 0);
  const pieces = parts.map(([part, amount]) => {
    const piece = h(`i.${part}`);
    piece.style.width = `${((100 * amount) / scale).toFixed(1)}%`;
    return piece;
  });
  return h("span.stack", { "aria-hidden": true }, pieces);
}

/**
 * @param {string} tres
 * @param {Row[]} rows
 */
function section(tres, rows) {
  const figure = tres === "mem" ? size : decimal;
  const scale = Math.max(...rows.map((row) => row.share + row.borrowed));
  /** @type {import("./views.js").Column<Row>[]} */
  const columns = [
    ["Account", (row) => h("b", null, cut(row.account || "(none)"))],
    ["Guarantee", (row) => figure(row.guarantee), "number"],
    ["Share", (row) => figure(row.share), "number"],
    ["Used", (row) => figure(row.used), "number"],
    ["Borrowed", (row) => figure(row.borrowed), "number"],
    ["Lent", (row) => figure(row.lent), "number"],
    ["", (row) => bar(row, scale), "wide"],
  ];
  const keyed = rows.map((row) => ({ ...row, key: row.account }));
  return h("section", { "data-key": tres }, h("h2", null, tres), table(columns, keyed, undefined, ".folding"));
}

/**
 * @param {import("./views.js").Context} context
 * @returns {import("./views.js").View}
 */
export function guaranteesView({ root, load }) {
  const legend = Object.entries(PARTS).map(([part, label]) => h("span.faint", null, h("span.stack.sample", null, h(`i.${part}`)), ` ${label}`));
  const body = h("div");
  root.append(h("div.bar", null, h("h1", null, "Guarantees"), legend), body);

  async function refresh() {
    /** @type {{rows: Row[], only_own: boolean}} */
    const { rows, only_own } = await load("guarantees");
    if (!rows.length) return update(body, empty(only_own ? "Other accounts are hidden." : "No account has a guarantee."));
    const sections = [...Map.groupBy(rows, (row) => row.tres)].map(([tres, own]) => section(tres, own));
    const meaning = "A share is what is left of a guarantee after the accounts beneath it, and the nodes that are down.";
    update(body, sections, h("p.faint", null, meaning, only_own && " Other accounts are hidden."));
  }
  return { title: "Guarantees", seconds: 5, refresh };
}
