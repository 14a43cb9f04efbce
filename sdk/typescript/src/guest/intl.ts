/** `Intl.DateTimeFormat` for `en-US`, which is how scripts and date libraries reach time zones. */

import moment from "moment-timezone";

type Options = Intl.DateTimeFormatOptions;
type Part = { type: string; value: string };

export const DATE: Options = { year: "numeric", month: "numeric", day: "numeric" };
export const CLOCK: Options = { hour: "numeric", minute: "numeric", second: "numeric" };

/** For each option that is supported, the token of moment's for each of its values. */
const TOKENS: Record<string, Record<string, string>> = {
  weekday: { short: "ddd", long: "dddd" },
  era: { short: "N" },
  year: { numeric: "y", "2-digit": "YY" },
  month: { numeric: "M", "2-digit": "MM", short: "MMM", long: "MMMM" },
  day: { numeric: "D", "2-digit": "DD" },
  hour: { numeric: "h", "2-digit": "hh" },
  minute: { numeric: "mm", "2-digit": "mm" },
  second: { numeric: "ss", "2-digit": "ss" },
  timeZoneName: { short: "z", longOffset: "[GMT]Z" },
};
const SETTINGS = ["timeZone", "hour12", "hourCycle"];

export function withDefaults(options: Options, defaults: Options): Options {
  const fields = ["weekday", ...Object.keys(defaults)] as (keyof Options)[];
  return fields.some((field) => options[field]) ? options : { ...defaults, ...options };
}

export class DateTimeFormat {
  private readonly options: Options & { timeZone: string };

  constructor(locales: string | string[] = "en-US", options: Options = {}) {
    const [locale = "en-US"] = [locales].flat();
    if (!/^en(-US)?(-u-.*)?$/.test(locale)) {
      throw new RangeError(`a plugin can format dates only for en-US, not for ${locale}`);
    }
    for (const [name, value] of Object.entries(options)) {
      if (value !== undefined && !SETTINGS.includes(name) && !TOKENS[name]?.[value]) {
        throw new RangeError(`a plugin cannot format dates with ${name}: ${value}`);
      }
    }
    const zone = moment.tz.zone(options.timeZone ?? "UTC");
    if (!zone) throw new RangeError(`Invalid time zone specified: ${options.timeZone}`);
    const hasClock = options.hour || options.minute || options.second;
    this.options = { ...(hasClock ? options : withDefaults(options, DATE)), timeZone: zone.name };
  }

  resolvedOptions() {
    return { locale: "en-US", calendar: "gregory", numberingSystem: "latn", ...this.options };
  }

  format(date?: Date | number): string {
    return this.formatToParts(date).reduce((text, part) => text + part.value, "");
  }

  formatToParts(date: Date | number = Date.now()): Part[] {
    const { timeZone, hour, hour12, hourCycle, month } = this.options;
    const time = moment.tz(date, timeZone);
    if (!time.isValid()) throw new RangeError("Invalid time value");
    const hasPeriod = hour12 ?? !hourCycle?.startsWith("h2");
    const field = (type: string): Part[] => {
      const token = TOKENS[type]?.[String(this.options[type as keyof Options])];
      const shown = type === "hour" && !hasPeriod ? "HH" : token;
      return token ? [{ type, value: time.format(shown) }] : [];
    };
    const period = hour && hasPeriod ? [{ type: "dayPeriod", value: time.format("A") }] : [];
    const day =
      month === "short" || month === "long"
        ? join(", ", join(" ", field("month"), field("day")), field("year"))
        : join("/", field("month"), field("day"), field("year"));
    const clock = join(" ", join(":", field("hour"), field("minute"), field("second")), period);
    const calendar = join(", ", field("weekday"), join(" ", day, field("era")));
    const rest = join(" ", clock, field("timeZoneName"));
    const isBrief = day.length === 0 && !this.options.timeZoneName;
    const between = isBrief ? " " : month === "long" ? " at " : ", ";
    return join(between, calendar, rest);
  }
}

function join(value: string, ...groups: Part[][]): Part[] {
  const present = groups.filter((group) => group.length > 0);
  return present.flatMap((group, at) => (at > 0 ? [{ type: "literal", value }, ...group] : group));
}
