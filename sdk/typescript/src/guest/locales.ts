/** QuickJS ignores the arguments of these, and would give another result than Node.js does. */

const unsupported = (name: string) =>
  new RangeError(`a plugin's ${name} takes no locale or options`);
const { localeCompare } = String.prototype;
String.prototype.localeCompare = function (this: string, other: string, ...options: unknown[]) {
  if (options.some((it) => it !== undefined)) throw unsupported("localeCompare");
  return localeCompare.call(this, other);
};
Number.prototype.toLocaleString = function (this: number, ...options: unknown[]) {
  if (options.some((it) => it !== undefined)) throw unsupported("toLocaleString");
  return String(this);
};

export {};
