// Any plugin's report, as a tree that opens where something is wrong.

import { linkTo } from "./api.js";
import { h } from "./dom.js";
import { icon, pill } from "./widgets.js";

/** @import { TreeNode } from "./api.js" */

/** A level where all is well starts open if it has no more than this below it. */
const FEW = 15;

/**
 * @param {TreeNode[]} nodes
 * @param {string} path
 * @param {string[]} [waiting] The nodes that only wait for others, and so start closed.
 * @returns {HTMLElement}
 */
export function tree(nodes, path, waiting = []) {
  const isSmall = nodes.flatMap((node) => node.children ?? []).length <= FEW;
  const opensAll = isSmall && nodes.every((node) => node.health === "Healthy");
  const items = nodes.map((node) => {
    const open = opensAll || (node.health !== "Healthy" && !waiting.includes(node.name));
    return h("li", {}, branch(node, `${path}/${node.name}`, open));
  });
  return h("ul", { class: "tree" }, items);
}

/** @param {TreeNode} node @param {string} path @param {boolean} open */
function branch(node, path, open) {
  const { name, state, health, message, object, children = [] } = node;
  const href = object && linkTo("object", object);
  const line = [
    icon(health),
    href ? h("a", { href, "data-id": `link ${path}` }, name) : h("b", {}, name),
    state === "Healthy" ? h("span", { class: "unseen" }, state) : pill(health, state),
    message && h("span", { class: "message" }, message),
  ];
  if (children.length === 0) return h("div", { class: "line" }, line);
  return h(
    "details",
    { open, "data-opens": open, "data-id": path },
    h("summary", { class: "line", "data-id": `summary ${path}` }, line),
    tree(children, path),
  );
}
