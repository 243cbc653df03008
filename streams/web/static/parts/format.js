// Among fewer people than this, one person moves a percentage too far for it to mean much.
export const LEAST_FOR_PERCENT = 20;

export const number = (value) => value.toLocaleString("en-GB");
export const count = (value, one, many = `${one}s`) => `${number(value)} ${value === 1 ? one : many}`;
export const people = (value) => count(value, "person", "people");
export const sum = (rows, field) => rows.reduce((total, row) => total + row[field], 0);
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** Never rounds "a few" to 0%, nor "nearly all" to 100%. */
export function percent(fraction) {
  if (fraction > 0 && fraction < 0.005) return "<1%";
  return fraction < 1 && fraction >= 0.995 ? ">99%" : `${Math.round(100 * fraction)}%`;
}

export const signed = (value) => `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(Math.abs(value) < 0.1 ? 3 : 2)}`;
export const outOf = (part, whole) => `${number(part)} of ${number(whole)}`;
export const share = (part, whole) =>
  whole < LEAST_FOR_PERCENT ? outOf(part, whole) : percent(part / whole);

export function duration(seconds) {
  if (seconds < 60) return `${Math.floor(seconds)} s`;
  if (seconds < 7200) return `${Math.floor(seconds / 60)} min`;
  return seconds < 172800 ? `${Math.floor(seconds / 3600)} h` : `${Math.floor(seconds / 86400)} days`;
}

/** An ability in logits, as the chance of answering a typical question correctly. */
export const chance = (logits) => 1 / (1 + Math.exp(-logits));

/** The range that holds the true chance with a probability of 80%. */
export const likely = ({ mean, deviation }) => [-1.28, 1.28].map((z) => chance(mean + z * deviation));
