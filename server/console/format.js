// Figures as people read them. One that is not known shows as a dash.

const orDash = (format) => (value) => (Number.isFinite(value) ? format(value) : "–");
const numbers = (options) => new Intl.NumberFormat("en", options).format;
const threeDigits = numbers({ maximumSignificantDigits: 3 });

function scaled(value, step, units) {
  let unit = 0;
  for (; value >= 999.5 && unit < units.length - 1; unit++) value /= step;
  return threeDigits(value) + units[unit];
}

export const exact = orDash(numbers());
export const count = orDash((value) => scaled(value, 1000, ["", "k", "M", "G", "T"]));
export const bytes = orDash((value) => scaled(value, 1024, [" B", " KiB", " MiB", " GiB", " TiB"]));
export const micros = orDash((value) => scaled(value, 1000, [" µs", " ms", " s"]));
export const millis = orDash((value) => micros(value * 1000));
export const percent = orDash(numbers({ style: "percent", maximumFractionDigits: 1 }));

export const seconds = orDash((value) => {
  const units = [[86400, "d"], [3600, "h"], [60, "min"]];
  const [size, name] = units.find(([size]) => value >= 2 * size) ?? [1, "s"];
  return `${Math.floor(value / size)} ${name}`;
});

export const clock = (wallMs) => new Date(wallMs).toLocaleTimeString("en", { hourCycle: "h23" });

export const plural = (number, noun) => `${exact(number)} ${noun}${number === 1 ? "" : "s"}`;

const ESCAPES = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };
const hex = (character) => character.codePointAt(0).toString(16);

// Spells out the characters that would be invisible, or would reorder the text around them.
export const visible = (text) =>
  text.replace(/[\p{Cc}\p{Bidi_Control}]/gu, (each) => ESCAPES[each] ?? `\\u{${hex(each)}}`);

export const sql = (text) => visible(text.replace(/\s*\n\s*/g, " "));

// The API gives bytes that are not UTF-8 as {base64}.
export const key = (given) =>
  typeof given === "string"
    ? visible(given)
    : atob(given.base64).replace(/[^ -~]/g, (byte) => `\\x${hex(byte).padStart(2, "0")}`);
