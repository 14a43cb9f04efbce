// The plugins, with what each was given and what it asked for in vain.

import { h } from "./dom.js";
import { counted, fetchedView, notice, pageTitle, pill } from "./widgets.js";

/** @import { Condition } from "./api.js" */

/**
 * @typedef {{name: string, version: string, source: string, mode: string, asked: string[],
 *   given: string[], kinds?: string[], subjects?: number, ready?: Condition | null}} Plugin
 * @typedef {{loaded: Plugin[], objects: Plugin[], unread: string | null}} Plugins
 */

export function pluginsView() {
  return fetchedView("Plugins", "plugins", (/** @type {Plugins} */ { loaded, objects, unread }) => [
    pageTitle("Plugins", "A plugin can do only what its grants allow."),
    unread && notice(`Plugin objects are not shown, since ${unread}.`),
    group("Plugin objects on the cluster", objects),
    group("Loaded on this machine", loaded),
  ]);
}

/** @param {string} title @param {Plugin[]} plugins */
function group(title, plugins) {
  const heading = h("h2", { class: "group" }, title, h("span", {}, `${plugins.length}`));
  const cards = h("div", { class: "cards wide" }, plugins.map(card));
  return plugins.length > 0 && h("section", {}, heading, cards);
}

/** @param {Plugin} plugin */
function card({ name, version, source, mode, asked, given, kinds = [], subjects = 0, ready }) {
  const isReady = ready?.status === "True";
  const withheld = asked.filter((line) => !given.includes(line));
  const work = `Reconciles ${kinds.join(", ")}: ${counted(subjects, "subject")}`;
  return h(
    "article",
    { class: "panel plugin" },
    h(
      "div",
      { class: "head" },
      h("h3", {}, name, h("small", {}, version)),
      ready ? pill(isReady ? "Healthy" : "Degraded", ready.reason) : pill(undefined, mode),
    ),
    h("code", {}, source),
    ready?.message && h("p", { class: "message" }, ready.message),
    kinds.length > 0 && h("p", { class: "message" }, work),
    grants("Given", given),
    grants("Asked for, and narrowed or not given", withheld),
  );
}

/** @param {string} title @param {string[]} lines */
function grants(title, lines) {
  const items = lines.map((line) => {
    const [verbs = ""] = line.split(" ");
    return h("li", {}, h("b", {}, verbs), line.slice(verbs.length));
  });
  return lines.length ? [h("h4", {}, title), h("ul", { class: "grants" }, items)] : [];
}
