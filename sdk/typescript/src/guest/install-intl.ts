import { CLOCK, DATE, DateTimeFormat, withDefaults } from "./intl.ts";

const formatter = (defaults: Intl.DateTimeFormatOptions) =>
  function (this: Date, locales?: string, options: Intl.DateTimeFormatOptions = {}) {
    return new DateTimeFormat(locales, withDefaults(options, defaults)).format(this);
  };

// Libraries call it with and without `new`.
function construct(...given: ConstructorParameters<typeof DateTimeFormat>) {
  return new DateTimeFormat(...given);
}
construct.prototype = DateTimeFormat.prototype;

Object.assign(globalThis, { Intl: { DateTimeFormat: construct } });
Object.assign(Date.prototype, {
  toLocaleString: formatter({ ...DATE, ...CLOCK }),
  toLocaleDateString: formatter(DATE),
  toLocaleTimeString: formatter(CLOCK),
});
