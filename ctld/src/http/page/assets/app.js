// Routing, polling, the theme and signing in.
//
// A view is a function of its context that builds its fixed parts under `root` and returns `{title, seconds, refresh}`.

import { empty, h, span, update } from "./dom.js";
import { ROUTES } from "./views.js";

const HOME = ROUTES.find((route) => route.isHome);
const THEMES = ["auto", "light", "dark"];
const byId = (id) => document.getElementById(id);
let leave = () => {};
/** When the controller worked out the oldest answer on show, by this browser's clock. */
let dataTime = null;

class Refusal extends Error {
  constructor(status, text) {
    super(text);
    this.status = status;
  }
}

async function load(path, signal, token = sessionStorage.getItem("token")) {
  const response = await fetch(`data/${path}`, { signal, headers: token ? { "X-SLURM-USER-TOKEN": token } : {} });
  if (response.ok) return { made: Date.now() - 1000 * response.headers.get("age"), data: await response.json() };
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

function showAge() {
  update(byId("age"), dataTime && `Updated ${span((Date.now() - dataTime) / 1000)} ago`);
}

function showTabs(current) {
  const tabs = ROUTES.filter((route) => route.tab && (!route.isHome || sessionStorage.getItem("token")));
  update(byId("tabs"), tabs.map(({ path, tab }) => h("a", { href: `#/${path}`, "aria-current": path === current ? "page" : null }, tab)));
}

function open() {
  leave();
  if (HOME && !location.hash && sessionStorage.getItem("token")) history.replaceState(null, "", `#/${HOME.path}`);
  const [path, query] = location.hash.replace(/^#\/?/, "").split("?");
  const [name, subject = ""] = path.split("/");
  const parameters = new URLSearchParams(query);
  const stop = new AbortController();
  const root = document.createElement("div");
  const route = ROUTES.find((own) => own.path === name);
  let [timer, round, session, times] = [0, 0, null, []];
  leave = () => (stop.abort(), clearTimeout(timer));
  byId("view").replaceChildren(root);
  byId("account").textContent = sessionStorage.getItem("token") ? "Sign out" : "Sign in";
  dataTime = null;
  showAge();
  showTabs(route?.under ?? name);
  if (!route) return update(root, empty("There is no such page."));

  async function loadForView(path) {
    const ofRound = times;
    const { made, data } = await load(path, stop.signal);
    ofRound.push(made);
    return data;
  }

  async function poll() {
    clearTimeout(timer);
    const own = ++round;
    let trouble = null;
    times = [];
    try {
      session = (await load("session", stop.signal)).data;
      showSession(session);
      if (own === 1 || !document.hidden) await view.refresh(session, () => own === round);
    } catch (error) {
      trouble = error;
    }
    if (stop.signal.aborted || own !== round) return;
    if (trouble?.status === 401 && sessionStorage.getItem("token")) return askAgain(trouble);
    document.title = `${view.title} · ${session?.cluster ?? "Trestle"}`;
    update(byId("notice"), trouble && explain(trouble));
    if (!trouble && times.length) dataTime = Math.min(...times);
    showAge();
    byId("notice").hidden = !trouble;
    timer = setTimeout(poll, 1000 * (trouble ? 3 : view.seconds));
  }

  /** Keeps a view's settings in the address, so that it can be bookmarked. */
  function remember(key, value) {
    if (value) parameters.set(key, value);
    else parameters.delete(key);
    history.replaceState(null, "", `#/${path}${parameters.size ? `?${parameters}` : ""}`);
  }

  const view = route.open({ root, subject, parameters, remember, poll, signal: stop.signal, load: loadForView });
  document.addEventListener("visibilitychange", poll, { signal: stop.signal });
  poll();
}

function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  byId("theme").textContent = `Theme: ${theme}`;
  localStorage.setItem("theme", theme);
  dispatchEvent(new Event("repaint"));
}

function askForToken(cause) {
  update(byId("cause"), cause);
  if (!byId("sign-in").open) byId("sign-in").showModal();
  byId("token").select();
}

function askAgain(refusal) {
  sessionStorage.removeItem("token");
  open();
  askForToken(`You have been signed out: ${refusal.message}.`);
}

async function signIn() {
  const token = byId("token").value.replace(/^.*=/, "").replace(/[^\w.-]/g, "");
  if (!token) return askForToken("Paste a token first.");
  try {
    await load("session", null, token);
  } catch (error) {
    return askForToken(error instanceof Refusal ? `Not signed in: ${error.message}.` : "The controller does not answer.");
  }
  sessionStorage.setItem("token", token);
  byId("token").value = "";
  byId("sign-in").close();
  if (location.hash === "#/") history.replaceState(null, "", location.pathname);
  open();
}

byId("theme").onclick = () => setTheme(THEMES[(THEMES.indexOf(document.documentElement.dataset.theme) + 1) % THEMES.length]);
byId("account").onclick = () => {
  if (!sessionStorage.getItem("token")) return askForToken(null);
  sessionStorage.removeItem("token");
  if (HOME && location.hash.startsWith(`#/${HOME.path}`)) history.replaceState(null, "", "#/");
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
for (const name of new Set(ROUTES.flatMap((route) => route.stylesheet ?? []))) {
  document.head.append(h("link", { rel: "stylesheet", href: `assets/${name}` }));
}
setInterval(showAge, 1000);
setTheme(localStorage.getItem("theme") ?? "auto");
open();
