// Dates and times, all in one zone: the reader's choice, or the last import's, or the browser's.
import { service } from "../shell/api.js";

const CHOSEN = "trainrec-zone";
const DAY_MS = 86_400_000;
const DATE = { day: "numeric", month: "short", year: "numeric" };
const CLOCK = { hour: "2-digit", minute: "2-digit", timeZoneName: "short" };
const own = Intl.DateTimeFormat().resolvedOptions().timeZone;
let chosen = localStorage.getItem(CHOSEN);

export const zone = () => chosen ?? service.status?.timezone ?? own;
export const chooseZone = (name) => localStorage.setItem(CHOSEN, (chosen = name));
export const now = () => +new Date(service.status?.now ?? Date.now());

function formatter(options, locale = "en-GB") {
  const made = {};
  return (time) => {
    const moment = new Date(time);
    // Midnight in UTC is how a date with no time and no zone was read, so it stays that date.
    const timeZone = !options.hour && moment % DAY_MS === 0 ? "UTC" : zone();
    return (made[timeZone] ??= new Intl.DateTimeFormat(locale, { timeZone, ...options })).format(moment);
  };
}

export const day = formatter(DATE);
export const month = formatter({ month: "short", year: "numeric" });
/** With the time and its zone. */
export const moment = formatter({ ...DATE, ...CLOCK });
/** `2025-03-31`, which every spreadsheet reads. */
export const isoDay = formatter({ dateStyle: "short" }, "sv-SE");
