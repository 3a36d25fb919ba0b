// Services, each with its replicas.

import { count, cut, empty, h, nodeLink, plural, stateBadge, table, update } from "./dom.js";

/**
 * @typedef {object} Replica
 * @property {number} job_id
 * @property {number} version
 * @property {string} state
 * @property {string | null} reason
 * @property {number} restarts
 * @property {string | null} node
 * @property {string | null} endpoint Set while it is ready.
 */

/**
 * @typedef {object} Service
 * @property {string} name
 * @property {string} user
 * @property {number} version
 * @property {boolean} every_node
 * @property {Replica[]} replicas
 */

const MOST_REPLICAS = 20;

/** @type {import("./views.js").Column<Replica>[]} */
const COLUMNS = [
  ["Job", (replica) => h("a", { href: `#/job/${replica.job_id}` }, replica.job_id)],
  ["State", (replica) => stateBadge(replica.state)],
  ["Version", (replica) => replica.version, "number"],
  ["Restarts", (replica) => replica.restarts, "number"],
  ["Node", (replica) => replica.node && h("a", { href: nodeLink(replica.node) }, replica.node)],
  ["Endpoint or reason", (replica) => cut(replica.endpoint ?? replica.reason ?? "not ready"), "wide"],
];

/** @param {Service} service */
function section({ name, user, version, every_node, replicas }) {
  const ready = replicas.filter((replica) => replica.endpoint);
  const unready = replicas.filter((replica) => !replica.endpoint);
  const facts = [user, `version ${version}`, every_node && "on every node", `${count(ready.length)} of ${plural(replicas.length, "replica")} ready`];
  const isCut = replicas.length > MOST_REPLICAS;
  // Of many, those that are not ready matter most.
  const shown = isCut ? [...unready, ...ready].slice(0, MOST_REPLICAS) : replicas;
  const rows = shown.map((replica) => ({ ...replica, key: replica.job_id }));
  return h(
    "section",
    { "data-key": `${user} ${name}` },
    h("h2", null, h("bdi", null, name), h("small", null, facts.filter(Boolean).join(" · "))),
    rows.length ? table(COLUMNS, rows, undefined, ".folding") : empty("It has no replica."),
    isCut && h("p.faint", null, `And ${count(replicas.length - MOST_REPLICAS)} more, which trestle service lists.`),
  );
}

/**
 * @param {import("./views.js").Context} context
 * @returns {import("./views.js").View}
 */
export function servicesView({ root, load }) {
  const body = h("div");
  root.append(h("div.bar", null, h("h1", null, "Services")), body);

  /** @param {import("./views.js").Session} session */
  async function refresh(session) {
    /** @type {{services: Service[]}} */
    const { services } = await load("services");
    const hidden = session.private.jobs && "Other users’ services are hidden.";
    if (!services.length) return update(body, empty(hidden || "There is no service. sbatch --service starts one."));
    update(body, services.map(section), hidden && h("p.faint", null, hidden));
  }
  return { title: "Services", seconds: 3, refresh };
}
