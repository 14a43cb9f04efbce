// One subject: its cause, waves, tree, conditions, Events and revisions.

import { linkTo, nameOf, query } from "./api.js";
import { h } from "./dom.js";
import { graph } from "./graph.js";
import { tree } from "./tree.js";
import {
  causeBox,
  conditionsPanel,
  empty,
  eventsPanel,
  fetchedView,
  notice,
  objectTitle,
  panel,
  pill,
} from "./widgets.js";

/** @import { Details, Health, Key, Part, TreeNode } from "./api.js" */

/**
 * @typedef {{plugin: string | null, health: Health, cause: string | null, notes: string[],
 *   tree: TreeNode}} Report
 * @typedef {Details & {reports: [Report, ...Report[]], parts: Part[]}} Subject
 */

/** @param {Key} key */
export function subjectView(key) {
  return fetchedView(nameOf(key), `subject?${query(key)}`, (/** @type {Subject} */ subject) => {
    const { reports, parts } = subject;
    const [{ health, cause, tree: root }] = reports;
    const nodes = reports.flatMap((report) => report.tree.children ?? []);
    const yaml = h("a", { href: linkTo("object", key), "data-id": "yaml" }, "YAML");
    return [
      objectTitle(key, pill(health, root.state || health), root.message, yaml),
      causeBox(cause === root.message ? null : cause, health),
      ...reports.flatMap((report) => report.notes).map((note) => notice(note)),
      parts.length > 0 && panel("Waves and dependencies", graph(parts, nodes, reveal)),
      h(
        "div",
        { class: "columns" },
        h(
          "div",
          {},
          reports.map((report) => reportPanel(report, parts)),
          revisionsPanel(parts),
        ),
        h("div", {}, conditionsPanel(subject), eventsPanel(subject)),
      ),
    ];
  });
}

/** @param {Report} report @param {Part[]} parts */
function reportPanel({ plugin, tree: root }, parts) {
  const waiting = parts.filter((part) => part.state === "Waiting").map((part) => part.name);
  const title = plugin ? `What ${plugin} reports` : "Recorded status";
  const nodes = root.children ?? [];
  return panel(
    title,
    nodes.length ? tree(nodes, "", waiting) : empty(root.message || "It has no parts."),
  );
}

/** Opens a part's branch of the tree. @param {string} name */
function reveal(name) {
  const branch = [...document.querySelectorAll("details")].find(
    (details) => details.dataset.id === `/${name}`,
  );
  if (!branch) return;
  branch.open = true;
  branch.querySelector("summary")?.focus();
}

/** @param {string} text */
function shortened(text) {
  return text.replace(/(sha256:[0-9a-f]{12})[0-9a-f]{52}/g, "$1");
}

/** @param {Part[]} parts */
function revisionsPanel(parts) {
  /** @param {Part} part */
  const rows = ({ name, revision: present, readyRevision, revisions }) =>
    revisions.map(({ revision, sources }, position) => {
      const isReady = revision === readyRevision;
      const marks = [
        revision === present && pill(isReady ? "Healthy" : "Progressing", "Current"),
        revision !== present && isReady && pill(undefined, "Last ready"),
      ];
      const from = sources.map((source) => h("div", { title: source }, shortened(source)));
      return h(
        "tr",
        {},
        position === 0 && h("th", { scope: "row", rowspan: revisions.length }, name),
        h("td", {}, h("code", { title: revision }, shortened(revision)), " ", marks),
        h("td", { class: "message" }, from.length ? from : "inline"),
      );
    });
  const body = parts.flatMap(rows);
  return body.length > 0 && panel("Revisions", h("table", {}, h("tbody", {}, body)));
}
