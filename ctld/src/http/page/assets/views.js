// The page's views, in the order of their tabs.

import { endedView } from "./ended.js";
import { faultsView } from "./faults.js";
import { guaranteesView } from "./guarantees.js";
import { jobView } from "./job.js";
import { mapView } from "./map.js";
import { mineView } from "./mine.js";
import { nodeView } from "./node.js";
import { queueView } from "./queue.js";
import { servicesView } from "./services.js";
import { usageView } from "./usage.js";
import { wasteView } from "./waste.js";
import { whereView } from "./where.js";

/**
 * Who is looking, and what `PrivateData` keeps from them.
 * @typedef {object} Session
 * @property {string} cluster
 * @property {string | null} user
 * @property {{jobs: boolean, usage: boolean}} private
 */

/**
 * What a view is given when it opens.
 * @typedef {object} Context
 * @property {HTMLElement} root The view builds its fixed parts here, once.
 * @property {string} subject The address's second part, such as the 7 of `#/job/7`.
 * @property {URLSearchParams} parameters
 * @property {(key: string, value: string | number | null) => void} remember Sets a parameter, in the address too.
 * @property {(path: string) => Promise<any>} load Fetches `data/PATH`. A refusal throws an error with a `status`.
 * @property {() => void} poll Refreshes at once.
 * @property {AbortSignal} signal Aborted when the view closes.
 */

/**
 * @typedef {object} View
 * @property {string} title
 * @property {number} seconds The pause between refreshes.
 * @property {(session: Session, isLatest: () => boolean) => Promise<void>} refresh Loads, and draws with `update`.
 */

/**
 * @typedef {object} Route
 * @property {string} path The address's first part.
 * @property {(context: Context) => View} open
 * @property {string} [tab] The label of its own tab.
 * @property {string} [under] The path of the tab that is marked, if it has none of its own.
 * @property {string} [stylesheet]
 * @property {boolean} [isHome] A signed-in user lands here, and nobody else is shown its tab.
 */

/**
 * Of a `table`.
 * @template Row
 * @typedef {[heading: string, cell: (row: Row) => unknown, className?: string]} Column
 */

/** @type {Route[]} */
export const ROUTES = [
  { path: "mine", open: mineView, tab: "My jobs", stylesheet: "past.css", isHome: true },
  { path: "", open: mapView, tab: "Map" },
  { path: "node", open: nodeView, under: "" },
  { path: "where", open: whereView, tab: "Where can I run?" },
  { path: "queue", open: queueView, tab: "Queue" },
  { path: "job", open: jobView, under: "queue", stylesheet: "past.css" },
  { path: "ended", open: endedView, tab: "Ended", stylesheet: "past.css" },
  { path: "usage", open: usageView, tab: "Usage", stylesheet: "past.css" },
  { path: "waste", open: wasteView, tab: "Waste", stylesheet: "past.css" },
  { path: "guarantees", open: guaranteesView, tab: "Guarantees" },
  { path: "services", open: servicesView, tab: "Services" },
  { path: "faults", open: faultsView, tab: "Faults" },
];
