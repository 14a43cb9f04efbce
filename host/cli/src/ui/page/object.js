// One object of a tree: why it is in its state, and its YAML.

import { linkTo, nameOf, query } from "./api.js";
import { h } from "./dom.js";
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

/** @import { Details, Key, TreeNode } from "./api.js" */

/**
 * @typedef {Details & {tree: TreeNode, cause: string | null, subjects: Key[],
 *   yaml: string | null}} ObjectDetails
 */

/** Longer YAML is left plain, since a span for each key would slow the page. */
const MAX_COLOURED_LINES = 3000;

/** @param {Key} key */
export function objectView(key) {
  return fetchedView(nameOf(key), `object?${query(key)}`, (/** @type {ObjectDetails} */ object) => {
    const { tree: node, cause, subjects, yaml, unread } = object;
    const links = subjects.map((subject) => {
      const href = linkTo("subject", subject);
      return h("a", { href, "data-id": href }, nameOf(subject));
    });
    const absent = unread ? notice(unread) : empty("It does not exist.");
    const text = yaml && h("pre", { "data-id": "yaml", tabindex: 0 }, coloured(yaml));
    return [
      objectTitle(
        key,
        pill(node.health, node.state),
        cause !== node.message && node.message,
        links,
      ),
      causeBox(cause, node.health),
      h(
        "div",
        { class: "columns" },
        h(
          "div",
          {},
          node.children && panel("Below it", tree(node.children, "")),
          panel("YAML", text || absent),
        ),
        h("div", {}, conditionsPanel(object), eventsPanel(object)),
      ),
    ];
  });
}

/** @param {string} yaml */
function coloured(yaml) {
  const lines = yaml.split(/^/m);
  if (lines.length > MAX_COLOURED_LINES) return [yaml];
  return lines.flatMap((line) => {
    const [start = "", indent, key] = /^([ -]*)([^\s:]+):(?=\s)/.exec(line) ?? [];
    return key
      ? [indent, h("span", { class: "key" }, `${key}:`), line.slice(start.length)]
      : [line];
  });
}
