// The pieces that several views share.

import { get, Refusal } from "./api.js";
import { h, redraw, svg } from "./dom.js";

/** @import { ClusterEvent, Condition, Details, Health, Key, View } from "./api.js" */
/** @import { Child } from "./dom.js" */

/** Each state has a shape as well as a colour. The worst comes first. */
export const SHAPES = {
  Degraded: "M5.5 5.5l5 5m0-5l-5 5",
  Unknown: "M6.2 6.3a1.9 1.9 0 1 1 1.8 2.3M8 11.2v.1",
  Missing: "M5 8h6",
  Progressing: "M8 4.7V8l2.3 1.5",
  Suspended: "M6.4 5.4v5.2m3.2-5.2v5.2",
  Healthy: "M4.9 8.3l2.1 2.1 4.1-4.6",
};

/** @param {Health | undefined} health */
export function icon(health) {
  return svg(
    "svg",
    { class: "icon", viewBox: "0 0 16 16", "data-health": health ?? "None", "aria-hidden": "true" },
    svg("circle", { cx: 8, cy: 8, r: health ? 8 : 3 }),
    health && svg("path", { d: SHAPES[health] }),
  );
}

/** @param {Health | undefined} health @param {string} [word] */
export function pill(health, word = health) {
  return word ? h("span", { class: "pill", "data-health": health ?? "None" }, word) : null;
}

/** @param {number} count @param {string} noun */
export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {string} title @param {...(Child | Child[])} children */
export function panel(title, ...children) {
  return h("section", { class: "panel" }, h("h2", {}, title), ...children);
}

/** @param {string} text */
export function empty(text) {
  return h("p", { class: "empty" }, text);
}

/** @param {string} text @param {Health} [health] */
export function notice(text, health = "Unknown") {
  const sentence = text.charAt(0).toUpperCase() + text.slice(1);
  return h("p", { class: "notice", "data-health": health }, icon(health), h("span", {}, sentence));
}

/** @param {string} title @param {...(Child | Child[])} below */
export function pageTitle(title, ...below) {
  return h("header", { class: "title" }, h("h1", {}, title), h("p", {}, ...below));
}

/** @param {Key} key @param {Child} state @param {...(Child | Child[])} below */
export function objectTitle({ kind, namespace, name }, state, ...below) {
  return h(
    "header",
    { class: "title" },
    h("span", { class: "kind" }, namespace ? `${kind} · ${namespace}` : kind),
    h("div", {}, h("h1", {}, name), state),
    h("p", {}, ...below),
  );
}

/** @param {string | null} cause @param {Health | undefined} health */
export function causeBox(cause, health) {
  const attributes = { class: "cause", "data-health": health };
  return cause ? h("p", attributes, h("strong", {}, "Cause"), h("code", {}, cause)) : null;
}

/** @param {string | undefined} time */
export function age(time) {
  if (!time || Number.isNaN(Date.parse(time))) return null;
  return h("time", { datetime: time, title: new Date(time).toLocaleString() }, ago(time));
}

/** @param {string} time */
export function ago(time) {
  const minutes = Math.floor((Date.now() - Date.parse(time)) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes}m ago`;
  return minutes < 2880 ? `${Math.floor(minutes / 60)}h ago` : `${Math.floor(minutes / 1440)}d ago`;
}

/** @param {Details} details */
export function conditionsPanel({ conditions, unread }) {
  /** @param {Condition} condition */
  const entry = ({ type, status, reason, message, lastTransitionTime }) => {
    const health = type === "Ready" && status === "True" ? "Healthy" : undefined;
    const head = [h("b", {}, `${type}`), pill(health, `${status}`), age(lastTransitionTime)];
    const words = [reason !== type && reason, message].filter(Boolean).join(": ");
    return h("li", {}, h("div", {}, head), words && h("p", {}, words));
  };
  const list = h("ul", { class: "entries" }, conditions.filter(Boolean).map(entry));
  const none = unread ? notice(unread) : empty("It has no conditions.");
  return panel("Conditions", conditions.length ? list : none);
}

/** @param {Details} details */
export function eventsPanel({ events, eventsUnread }) {
  /** @param {ClusterEvent} event */
  const entry = ({ warning, reason, message, count, time }) => {
    const marks = [warning && pill("Progressing", "Warning"), count > 1 && `×${count}`];
    return h("li", {}, h("div", {}, h("b", {}, reason), marks, age(time)), h("p", {}, message));
  };
  const attributes = { class: "entries scrolls", "data-id": "events", tabindex: 0 };
  const none = eventsUnread ? notice(eventsUnread) : empty("It has no recent Events.");
  return panel("Events", events.length ? h("ul", attributes, events.map(entry)) : none);
}

/**
 * Makes a view of one route's answer. It is drawn again only when that answer differs.
 * @template T
 * @param {string} title
 * @param {string} path
 * @param {(answer: T) => Child[]} draw
 * @returns {View}
 */
export function fetchedView(title, path, draw) {
  const element = h("div", { class: "view" }, empty("Loading…"));
  let [drawn, isLoading, isOutdated] = ["", false, false];
  const load = async () => {
    try {
      const answer = /** @type {T} */ (await get(path));
      const text = JSON.stringify(answer);
      if (text !== drawn) redraw(element, draw(answer));
      drawn = text;
    } catch (error) {
      // The page's own bar tells of a lost connection, which `fetch` throws as a TypeError.
      if (!(error instanceof Refusal)) return console.warn(error);
      drawn = "";
      redraw(element, pageTitle(title), notice(error.message));
    }
  };
  const update = async () => {
    isOutdated = true;
    if (isLoading) return;
    isLoading = true;
    while (isOutdated) {
      isOutdated = false;
      await load();
    }
    isLoading = false;
  };
  return { title, element, update };
}
