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
