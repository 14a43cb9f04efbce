// Follows the server's overview, and shows the view that the address names.

import { get, keyOf } from "./api.js";
import { find, redraw } from "./dom.js";
import { objectView } from "./object.js";
import { overviewView } from "./overview.js";
import { planView } from "./plan.js";
import { pluginsView } from "./plugins.js";
import { policiesView } from "./policies.js";
import { subjectView } from "./subject.js";
import { ago, notice } from "./widgets.js";

/** @import { Overview, View } from "./api.js" */

/** The server answers a poll within 15 seconds. */
const POLL_TIMEOUT_MS = 25_000;
const RETRY_MS = 1000;
/** Events and objects' fields change without changing the overview. */
const REFRESH_MS = 3000;

/** @type {[string, (parameters: URLSearchParams) => View][]} */
const ROUTES = [
  ["#/subject", (parameters) => subjectView(keyOf(parameters))],
  ["#/object", (parameters) => objectView(keyOf(parameters))],
  ["#/plugins", pluginsView],
  ["#/policies", policiesView],
  ["#/plan", planView],
];
const VIEWS = new Map(ROUTES);

/** @type {Overview | undefined} */
let overview;
let view = navigate();
let drawnAlerts = "";

function navigate() {
  const [path = "", ...search] = location.hash.split("?");
  const next = (VIEWS.get(path) ?? overviewView)(new URLSearchParams(search.join("?")));
  for (const link of document.querySelectorAll("nav a")) {
    const isCurrent = link.getAttribute("href") === (VIEWS.has(path) ? path : "#/");
    link.setAttribute("aria-current", isCurrent ? "page" : "false");
  }
  document.title = `${next.title} · trimtab`;
  find("main").replaceChildren(next.element);
  if (overview) next.update(overview);
  return next;
}

/** @param {boolean} isConnected */
function drawConnection(isConnected) {
  const lost = "The connection to trimtab ui is lost. Trying again";
  const outage = isConnected ? overview?.outage : lost;
  const unread = overview?.unread ?? [];
  const alerts = JSON.stringify([outage, unread]);
  if (alerts === drawnAlerts) return;
  drawnAlerts = alerts;
  document.body.classList.toggle("stale", Boolean(outage));
  find("#live").textContent = outage ? "Not live" : "Live";
  find("#live").dataset.health = outage ? "Degraded" : "Healthy";
  redraw(
    find("#alerts"),
    outage && notice(`${outage}. What is shown may be out of date.`, "Degraded"),
    unread.map((why) => notice(`${why}.`)),
  );
}

async function follow() {
  for (let after = ""; ; ) {
    const path = `overview${after}`;
    /** @type {Overview | undefined} */
    const next = await get(path, AbortSignal.timeout(POLL_TIMEOUT_MS)).catch(() => undefined);
    after = next ? `?after=${next.version}` : "";
    if (next && next.version !== overview?.version) {
      overview = next;
      find("#source").textContent = next.source;
      find("#plan-link").hidden = !next.hasPlan;
      view.update(next);
    }
    drawConnection(Boolean(next));
    if (!next) await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

function refresh() {
  if (document.hidden || !overview) return;
  view.update(overview);
  for (const time of document.querySelectorAll("time")) time.textContent = ago(time.dateTime);
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  dataset.theme = (dataset.theme || preferred) === "dark" ? "light" : "dark";
  localStorage.setItem("theme", dataset.theme === preferred ? "" : dataset.theme);
}

addEventListener("hashchange", () => {
  view = navigate();
  find("main").focus({ preventScroll: true });
  scrollTo(0, 0);
});
addEventListener("keydown", (event) => {
  const filter = document.querySelector("input");
  if (event.key !== "/" || !filter || event.target === filter) return;
  event.preventDefault();
  filter.focus();
});
find("#theme").addEventListener("click", switchTheme);
setInterval(refresh, REFRESH_MS);
follow();
document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";
