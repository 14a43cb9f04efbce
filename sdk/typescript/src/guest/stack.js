// Both the build and the component use this, so it is plain JavaScript.

/**
 * For a line of the bundle, the column at which each stretch starts and its `FILE:LINE`, which is
 * empty for what is not the author's.
 * @typedef {Record<number, [number, string][]>} Lines
 */

/**
 * Returns the author's places in a QuickJS stack, the innermost first.
 * @param {string} stack
 * @param {Lines} lines
 */
export function authorsStack(stack, lines) {
  return [...stack.matchAll(/^\s*at .*:(\d+):(\d+)\)?$/gm)].flatMap(([, row, column]) => {
    return lines[Number(row)]?.findLast(([start]) => start <= Number(column))?.[1] || [];
  });
}

/**
 * Puts the message and the author's line first, since an Event has room for little more. A message
 * may quote a stack, as a hook's answer does, and that is then where the fault lies.
 * @param {string} message
 * @param {string} stack
 * @param {Lines} lines
 */
export function located(message, stack, lines) {
  const quoted = / {4}at .*(?:\(native\)|:\d+:\d+\)?)$\n?/gm;
  const frames = [...(message.match(quoted) ?? []), stack].join("\n");
  const [first, ...rest] = message.replace(quoted, "").trimEnd().split("\n");
  const [place, ...callers] = new Set(authorsStack(frames, lines));
  const head = place ? `${first} (${place})` : first;
  return [head, ...rest, ...callers.map((caller) => `  called from ${caller}`)].join("\n");
}
