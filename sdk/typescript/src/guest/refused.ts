/** Globals that no plugin can have. Each says what to use in its place. */

const refusing = (why: string) => () => {
  throw new Error(why);
};

Object.assign(globalThis, {
  fetch: refusing("a plugin has no network; use `ctx.httpGet` or `ctx.httpSend`"),
  setTimeout: refusing("a plugin cannot wait; use `ctx.after` to be called again"),
});
