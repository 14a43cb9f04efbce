// A subject's parts from left to right, in the order in which they are installed.

import { h, svg } from "./dom.js";
import { icon } from "./widgets.js";

/** @import { Part, TreeNode } from "./api.js" */

const [WIDTH, HEIGHT] = [184, 58];
const GAP = { column: 44, row: 14, wave: 34 };
const [PADDING, LABEL] = [14, 36];

/**
 * @param {Part[]} parts
 * @param {TreeNode[]} nodes The report's nodes, which have the parts' health.
 * @param {(name: string) => void} reveal
 */
export function graph(parts, nodes, reveal) {
  const { places, waves, width, height } = layOut(parts);
  const canvas = place(h("div", { class: "canvas" }), { width, height });
  const lines = svg("svg", { width, height, "aria-hidden": "true" });
  for (const [position, { wave, left, width }] of waves.entries()) {
    canvas.append(place(h("div", { class: "wave" }, `Wave ${wave}`), { left, width, height }));
    const start = { left: left - GAP.wave + 8, top: LABEL + HEIGHT / 2 };
    if (position > 0) lines.append(arrow(start, { ...start, left: left - 7 }, "next"));
  }
  canvas.append(lines);
  for (const [name, { part, left, top }] of places) {
    for (const from of part.dependsOn.flatMap((other) => places.get(other) ?? [])) {
      const start = { left: from.left + WIDTH, top: from.top + HEIGHT / 2 };
      lines.append(arrow(start, { left: left - 2, top: top + HEIGHT / 2 }, "edge"));
    }
    const node = nodes.find((it) => it.name === name);
    const after = part.dependsOn.length ? `, depends on ${part.dependsOn.join(", ")}` : "";
    const words = node?.message.split(";")[0] || part.state;
    const button = h(
      "button",
      {
        type: "button",
        class: part.state === "Waiting" ? "part waiting" : "part",
        "data-id": `part ${name}`,
        "data-health": node?.health ?? "None",
        title: `${name}: ${node?.state ?? part.state}, wave ${part.wave}${after}`,
      },
      icon(node?.health),
      h("b", {}, name),
      h("span", {}, words),
    );
    button.addEventListener("click", () => reveal(name));
    canvas.append(place(button, { left, top, width: WIDTH, height: HEIGHT }));
  }
  const scroller = h("div", { class: "graph", "data-id": "graph" }, canvas);
  // A graph that does not fit starts at the first part that holds the others up.
  const first = [...places.values()].find(({ part }) => part.state !== "Ready");
  requestAnimationFrame(() => {
    if (!first || scroller.scrollLeft > 0 || first.left + WIDTH < scroller.clientWidth) return;
    scroller.scrollLeft = first.left - PADDING;
  });
  return scroller;
}

/** Gives each depth of each wave a column. @param {Part[]} parts */
function layOut(parts) {
  /** @param {number[]} numbers */
  const distinct = (numbers) => [...new Set(numbers)].sort((a, b) => a - b);
  /** @type {Map<string, {part: Part, left: number, top: number}>} */
  const places = new Map();
  const waves = [];
  let [left, height] = [0, 0];
  for (const wave of distinct(parts.map((part) => part.wave))) {
    const own = parts.filter((part) => part.wave === wave);
    const depths = distinct(own.map((part) => part.depth));
    for (const [column, depth] of depths.entries()) {
      for (const [row, part] of own.filter((it) => it.depth === depth).entries()) {
        const top = LABEL + row * (HEIGHT + GAP.row);
        places.set(part.name, { part, left: left + PADDING + column * (WIDTH + GAP.column), top });
        height = Math.max(height, top + HEIGHT + PADDING);
      }
    }
    const width = 2 * PADDING + depths.length * (WIDTH + GAP.column) - GAP.column;
    waves.push({ wave, left, width });
    left += width + GAP.wave;
  }
  return { places, waves, width: left - GAP.wave, height };
}

/** @typedef {{left: number, top: number}} Point */

/** @param {Point} from @param {Point} to @param {string} kind */
function arrow(from, to, kind) {
  const middle = (from.left + to.left) / 2;
  const curve = `M${from.left} ${from.top}C${middle} ${from.top} ${middle} ${to.top} ${to.left} ${to.top}`;
  return svg("path", { class: kind, d: `${curve}m-5 -4l5 4l-5 4` });
}

/** @param {HTMLElement} element @param {Record<string, number>} box */
function place(element, box) {
  for (const [side, pixels] of Object.entries(box)) element.style.setProperty(side, `${pixels}px`);
  return element;
}
