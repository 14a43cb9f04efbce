// What `trimtab check` finds, by policy. An audit is costly, so it is repeated only on request.

import { get, nameOf } from "./api.js";
import { h, redraw } from "./dom.js";
import { age, counted, empty, notice, pageTitle, pill } from "./widgets.js";

/** @import { Health, Key, View } from "./api.js" */

/**
 * @typedef {{policy: string, severity: string, message: string, object: Key, field?: string,
 *   count?: number}} Violation
 * @typedef {{objects: number, violations: Violation[], policies: unknown[],
 *   problems: {message: string, object?: Key}[]}} Results
 * @typedef {{time: string, results: Results | null, errors: string[]}} Findings
 */

/** @type {[string, Health | undefined][]} */
const SEVERITIES = [
  ["deny", "Degraded"],
  ["warn", "Progressing"],
  ["audit", undefined],
];
const MAX_ROWS = 200;

/** @returns {View} */
export function policiesView() {
  const element = h("div", { class: "view" }, pageTitle("Policy findings", "Checking…"));
  const again = h("button", { type: "button", class: "action", "data-id": "again" }, "Check again");
  /** @type {number | undefined} */
  let checked;
  /** @param {string} path */
  const load = async (path) => {
    again.textContent = "Checking…";
    /** @type {Findings} */
    const findings = await get(path).catch((error) => ({ results: null, errors: [`${error}`] }));
    again.textContent = "Check again";
    redraw(element, draw(findings, again));
  };
  again.addEventListener("click", () => load("policies?again=true"));
  return {
    title: "Policy findings",
    element,
    update({ version, isOnFiles }) {
      if (checked === undefined || (isOnFiles && checked !== version)) load("policies");
      checked = version;
    },
  };
}

/** @param {Findings} findings @param {HTMLElement} again */
function draw({ time, results, errors }, again) {
  const { objects = 0, violations = [], problems = [] } = results ?? {};
  const totals = `${counted(violations.length, "finding")} among ${counted(objects, "object")}`;
  const panels = SEVERITIES.flatMap(([severity, health]) => {
    const own = violations.filter((violation) => violation.severity === severity);
    const policies = Map.groupBy(own, (violation) => violation.policy);
    return [...policies].map(([policy, found]) =>
      policyPanel(policy, pill(health, severity), found),
    );
  });
  return [
    pageTitle("Policy findings", results ? totals : "Nothing was checked", age(time), again),
    ...errors.map((error) => notice(error)),
    ...problems
      .slice(0, MAX_ROWS)
      .map(({ object, message }) => notice(object ? `${nameOf(object)}: ${message}` : message)),
    ...panels,
    results && panels.length === 0 && empty("No policy has found fault with what was checked."),
  ];
}

/** @param {string} policy @param {HTMLElement | null} severity @param {Violation[]} found */
function policyPanel(policy, severity, found) {
  /** @param {Violation} violation */
  const row = ({ object, message, field, count = 1 }) =>
    h(
      "tr",
      {},
      h("th", { scope: "row" }, nameOf(object), count > 1 && h("small", {}, ` ×${count}`)),
      h("td", {}, message, field && h("div", { class: "message" }, h("code", {}, field))),
    );
  const more = found.length - MAX_ROWS;
  return h(
    "section",
    { class: "panel findings" },
    h("div", { class: "head" }, h("h3", {}, policy, h("small", {}, `${found.length}`)), severity),
    h("table", {}, h("tbody", {}, found.slice(0, MAX_ROWS).map(row))),
    more > 0 && empty(`And ${more} more, which trimtab check lists.`),
  );
}
