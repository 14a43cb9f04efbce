// The shapes that the server sends, and the links to each view.

/**
 * @typedef {"Degraded" | "Unknown" | "Missing" | "Progressing" | "Suspended" | "Healthy"} Health
 * @typedef {{group?: string, kind: string, namespace?: string | null, name: string}} Key
 * @typedef {{name: string, state: string, health?: Health, message: string, object?: Key,
 *   children?: TreeNode[]}} TreeNode
 * @typedef {{object: Key, plugin: string | null, health: Health, message: string,
 *   cause: string | null, isPartial: boolean, children: Health[]}} Row
 * @typedef {{version: number, source: string, isOnFiles: boolean, hasPlan: boolean,
 *   outage: string | null, unread: string[], subjects: Row[]}} Overview
 * @typedef {{type?: string, status?: string, reason?: string, message?: string,
 *   lastTransitionTime?: string}} Condition
 * @typedef {{warning: boolean, reason: string, message: string, count: number,
 *   time: string}} ClusterEvent
 * @typedef {{unread: string | null, conditions: Condition[], events: ClusterEvent[],
 *   eventsUnread: string | null}} Details
 * @typedef {{name: string, state: string, wave: number, depth: number, dependsOn: string[],
 *   revision: string, readyRevision: string,
 *   revisions: {revision: string, sources: string[]}[]}} Part
 *
 * A view is made once for each link that is followed, and is told of each new overview.
 * @typedef {{title: string, element: HTMLElement,
 *   update: (overview: Overview) => void | Promise<void>}} View
 */

/** The server answered, and refused. */
export class Refusal extends Error {}

/**
 * @template T
 * @param {string} path
 * @param {AbortSignal} [signal]
 * @returns {Promise<T>}
 */
export async function get(path, signal) {
  const response = await fetch(`api/${path}`, { signal });
  const body = await response.json();
  if (!response.ok) throw new Refusal(body.error.message);
  return body;
}

/** @param {Key} key */
export function query({ group, kind, namespace, name }) {
  return new URLSearchParams({
    ...(group && { group }),
    kind,
    ...(namespace && { namespace }),
    name,
  }).toString();
}

/** @param {URLSearchParams} parameters @returns {Key} */
export function keyOf(parameters) {
  const [group, kind, namespace, name] = ["group", "kind", "namespace", "name"].map(
    (field) => parameters.get(field) ?? "",
  );
  return { group, kind: kind ?? "", namespace, name: name ?? "" };
}

/** @param {"subject" | "object"} view @param {Key} key */
export function linkTo(view, key) {
  return `#/${view}?${query(key)}`;
}

/** @param {Key} key */
export function nameOf({ kind, namespace, name }) {
  return namespace ? `${kind} ${namespace}/${name}` : `${kind} ${name}`;
}
