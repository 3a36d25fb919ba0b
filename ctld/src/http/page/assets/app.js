// Routing, polling, the theme and signing in.
//
// A view is a function of its context that builds its fixed parts under `root` and returns `{title, seconds, refresh}`.

import { empty, update } from "./dom.js";
import { jobView } from "./job.js";
import { mapView } from "./map.js";
import { nodeView } from "./node.js";
import { queueView } from "./queue.js";
import { usageView } from "./usage.js";

const VIEWS = { "": mapView, node: nodeView, queue: queueView, job: jobView, usage: usageView };
const TABS = { node: "", job: "queue" };
const THEMES = ["auto", "light", "dark"];
const byId = (id) => document.getElementById(id);
let leave = () => {};

class Refusal extends Error {
  constructor(status, text) {
    super(text);
    this.status = status;
  }
}

async function load(path, signal) {
  const token = sessionStorage.getItem("token");
  const response = await fetch(`data/${path}`, { signal, headers: token ? { "X-SLURM-USER-TOKEN": token } : {} });
  if (response.ok) return response.json();
  const body = await response.json().catch(() => null);
  throw new Refusal(response.status, body?.errors?.[0]?.description ?? response.statusText);
}

function explain(error) {
  if (!(error instanceof Refusal)) return "The controller does not answer. What is shown may be out of date.";
  if (error.status === 401 && !sessionStorage.getItem("token")) return "Sign in to see this cluster.";
  const text = `${error.message[0].toUpperCase()}${error.message.slice(1)}.`;
  return error.status === 403 ? `This is private: ${error.message}. An operator may sign in to see it.` : text;
}

function showSession(session) {
  byId("cluster").textContent = session.cluster;
  if (session.user) byId("account").textContent = `Sign out ${session.user}`;
}

function open() {
  leave();
  const [path, query] = location.hash.replace(/^#\/?/, "").split("?");
  const [name, subject = ""] = path.split("/");
  const parameters = new URLSearchParams(query);
  const stop = new AbortController();
  const root = document.createElement("div");
  let [timer, round, session] = [0, 0, null];
  leave = () => (stop.abort(), clearTimeout(timer));
  byId("view").replaceChildren(root);
  byId("account").textContent = sessionStorage.getItem("token") ? "Sign out" : "Sign in";
  for (const tab of document.querySelectorAll("nav a")) {
    tab.ariaCurrent = tab.hash === `#/${TABS[name] ?? name}` ? "page" : null;
  }
  if (!Object.hasOwn(VIEWS, name)) return update(root, empty("There is no such page."));

  async function poll() {
    clearTimeout(timer);
    const own = ++round;
    let trouble = null;
    try {
      session ??= await load("session", stop.signal);
      showSession(session);
      if (own === 1 || !document.hidden) await view.refresh(session, () => own === round);
    } catch (error) {
      trouble = error;
    }
    if (stop.signal.aborted || own !== round) return;
    document.title = `${view.title} · ${session?.cluster ?? "Trestle"}`;
    update(byId("notice"), trouble && explain(trouble));
    update(byId("link"), trouble ? "○ Not live" : "● Live");
    byId("notice").hidden = !trouble;
    timer = setTimeout(poll, 1000 * (trouble ? 3 : view.seconds));
  }

  /** Keeps a view's settings in the address, so that it can be bookmarked. */
  function remember(key, value) {
    if (value) parameters.set(key, value);
    else parameters.delete(key);
    history.replaceState(null, "", `#/${path}${parameters.size ? `?${parameters}` : ""}`);
  }

  const view = VIEWS[name]({ root, subject, parameters, remember, poll, signal: stop.signal, load: (path) => load(path, stop.signal) });
  document.addEventListener("visibilitychange", poll, { signal: stop.signal });
  poll();
}

function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  byId("theme").textContent = `Theme: ${theme}`;
  localStorage.setItem("theme", theme);
  dispatchEvent(new Event("repaint"));
}

function signIn() {
  const token = byId("token").value.replace(/^.*=/, "").replace(/[^\w.-]/g, "");
  if (token) sessionStorage.setItem("token", token);
  byId("token").value = "";
  byId("sign-in").close();
  open();
}

byId("theme").onclick = () => setTheme(THEMES[(THEMES.indexOf(document.documentElement.dataset.theme) + 1) % THEMES.length]);
byId("account").onclick = () => {
  if (!sessionStorage.getItem("token")) return byId("sign-in").showModal();
  sessionStorage.removeItem("token");
  open();
};
byId("use").onclick = signIn;
byId("cancel").onclick = () => byId("sign-in").close();
byId("token").onkeydown = (event) => {
  if (event.key !== "Enter") return;
  event.preventDefault();
  signIn();
};
matchMedia("(prefers-color-scheme: dark)").onchange = () => dispatchEvent(new Event("repaint"));
addEventListener("hashchange", () => {
  open();
  byId("view").focus({ preventScroll: true });
});
addEventListener("keydown", (event) => {
  const search = document.querySelector("input[type=search]");
  if (event.key !== "/" || !search || event.target.matches("input, select")) return;
  event.preventDefault();
  search.focus();
});
setTheme(localStorage.getItem("theme") ?? "auto");
open();
