// Every subject, the worst first. The filter is part of the address.

import { linkTo, nameOf } from "./api.js";
import { h, redraw } from "./dom.js";
import { counted, empty, icon, pill, SHAPES } from "./widgets.js";

/** @import { Health, Overview, Row, View } from "./api.js" */

const STATES = /** @type {Health[]} */ (Object.keys(SHAPES));
/** These get a tile even while no subject is in them, so that the row keeps its shape. */
const USUAL = ["Degraded", "Progressing", "Suspended", "Healthy"];

/** @param {URLSearchParams} parameters @returns {View} */
export function overviewView(parameters) {
  const summary = h("section", { class: "summary" });
  const filter = h("input", {
    type: "search",
    placeholder: "Filter by name, kind or cause",
    "aria-label": "Filter",
    value: parameters.get("filter"),
  });
  const matches = h("span", { role: "status" });
  const groups = [group("Needs attention", "cards"), group("Healthy", "cards compact")];
  const nothing = empty("");
  let state = parameters.get("state") ?? "";
  /** @type {Overview | undefined} */
  let overview;
  /** A card is kept for as long as its row is the same. @type {Map<string, HTMLElement>} */
  let cards = new Map();

  const draw = () => {
    if (!overview) return;
    const { subjects } = overview;
    const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
    const focused = document.activeElement;
    const kept = cards;
    cards = new Map();
    /** @type {[HTMLElement[], HTMLElement[]]} */
    const shown = [[], []];
    for (const row of subjects) {
      const text = JSON.stringify(row);
      const element = kept.get(text) ?? card(row);
      cards.set(text, element);
      if ((!state || row.health === state) && hasWords(row, words)) {
        shown[row.health === "Healthy" ? 1 : 0].push(element);
      }
    }
    for (const [position, { show }] of groups.entries()) show(shown[position] ?? []);
    if (focused instanceof HTMLElement && focused !== document.activeElement) {
      const same = shown.flat().find((it) => it.dataset.id === focused.dataset.id);
      same?.focus({ preventScroll: true });
    }
    const count = shown[0].length + shown[1].length;
    matches.textContent = count < subjects.length ? `${count} of ${subjects.length}` : "";
    nothing.hidden = count > 0;
    nothing.textContent = subjects.length ? "Nothing matches." : "There is nothing to show yet.";
    redraw(summary, headline(overview), strip(subjects), tiles(subjects, state, choose));
  };
  /** @param {string} chosen */
  const choose = (chosen) => {
    state = chosen;
    const chosenParameters = Object.entries({ filter: filter.value, state }).filter(([, it]) => it);
    history.replaceState(null, "", `#/?${new URLSearchParams(chosenParameters)}`);
    draw();
  };
  filter.addEventListener("input", () => choose(state));

  const search = h("div", { class: "search" }, filter, matches, h("kbd", {}, "/"));
  const sections = groups.map(({ section }) => section);
  nothing.textContent = "Loading…";
  return {
    title: "Overview",
    element: h("div", { class: "view" }, summary, search, sections, nothing),
    update(next) {
      if (next === overview) return;
      overview = next;
      draw();
    },
  };
}

/** @param {string} title @param {string} classes */
function group(title, classes) {
  const [count, list] = [h("span"), h("div", { class: classes })];
  const section = h("section", { hidden: true }, h("h2", { class: "group" }, title, count), list);
  /** Moves only the cards that are out of place. @param {HTMLElement[]} cards */
  const show = (cards) => {
    const wanted = new Set(/** @type {Element[]} */ (cards));
    for (const old of [...list.children]) if (!wanted.has(old)) old.remove();
    let next = list.firstElementChild;
    for (const element of cards) {
      if (element === next) next = next.nextElementSibling;
      else list.insertBefore(element, next);
    }
    count.textContent = cards.length.toLocaleString("en");
    section.hidden = cards.length === 0;
  };
  return { section, show };
}

/** @param {Row} row @param {string[]} words */
function hasWords({ object, plugin, health, message, cause }, words) {
  const text = [nameOf(object), plugin, health, message, cause].join(" ").toLowerCase();
  return words.every((word) => text.includes(word));
}

/** @param {Overview} overview */
function headline({ subjects, unread }) {
  const unhealthy = subjects.filter((row) => row.health !== "Healthy").length;
  const all = counted(subjects.length, "subject");
  let text = `${unhealthy} of ${all} ${unhealthy === 1 ? "needs" : "need"} attention`;
  if (subjects.length === 0) text = "No subjects";
  else if (unhealthy === 0) text = `${all}, all healthy`;
  return h("h1", {}, text, unread.length > 0 && h("small", {}, " of those that can be listed"));
}

/** @param {Row[]} rows @param {Health} health */
function countOf(rows, health) {
  return rows.filter((row) => row.health === health).length;
}

/** @param {Row[]} rows */
function strip(rows) {
  const segments = STATES.filter((health) => countOf(rows, health) > 0).map((health) => {
    const segment = h("i", { "data-health": health });
    segment.style.flexGrow = String(countOf(rows, health));
    return segment;
  });
  return h("div", { class: "strip" }, segments);
}

/** @param {Row[]} rows @param {string} chosen @param {(state: string) => void} choose */
function tiles(rows, chosen, choose) {
  /** @param {Health} health */
  const tile = (health) => {
    const count = countOf(rows, health);
    if (count === 0 && health !== chosen && !USUAL.includes(health)) return null;
    const button = h(
      "button",
      {
        type: "button",
        class: count ? "tile" : "tile zero",
        "data-id": health,
        "data-health": health,
        "aria-pressed": String(health === chosen),
      },
      h("b", {}, count.toLocaleString("en")),
      h("span", {}, icon(health), health),
    );
    button.addEventListener("click", () => choose(health === chosen ? "" : health));
    return button;
  };
  return h("div", { class: "tiles" }, STATES.map(tile));
}

/** @param {Row} row */
function card({ object, plugin, health, message, cause, isPartial, children }) {
  const href = linkTo("subject", object);
  const isHealthy = health === "Healthy";
  const place = [object.kind, object.namespace].filter(Boolean).join(" · ");
  const segments = children.map((child) => h("i", { "data-health": child }));
  return h(
    "a",
    { class: "card", href, "data-id": `${href} ${plugin}`, "data-health": health },
    h("span", { class: "kind" }, place),
    h("span", { class: "head" }, h("b", {}, object.name), isHealthy ? icon(health) : pill(health)),
    segments.length > 0 && h("span", { class: "strip" }, segments),
    h("span", { class: "message" }, message, isPartial && h("em", {}, " · see its note")),
    cause !== message && cause && h("code", {}, cause),
  );
}
