// The query box.

import * as api from "./api.js";
import { byId, element, say } from "./dom.js";
import * as format from "./format.js";

const MAX_ROWS = 500;
const MAX_CELL_LENGTH = 2000;

const isNumber = (value) => typeof value === "number" || JSON.isRawJSON?.(value);

function cell(value) {
  const whole = typeof value === "string" ? value : JSON.stringify(value);
  const text = whole.slice(0, MAX_CELL_LENGTH) + (whole.length > MAX_CELL_LENGTH ? "…" : "");
  const kind = value === null ? "null" : isNumber(value) ? "number" : "";
  return element("td", { class: kind }, element("div", {}, format.visible(text)));
}

function table({ columns, rows }) {
  const heading = (name, position) =>
    element("th", { class: isNumber(rows[0]?.[position]) ? "number" : "" }, format.visible(name));
  const line = (row) => element("tr", {}, ...row.map(cell));
  return element("table", {},
    element("thead", {}, element("tr", {}, ...columns.map(heading))),
    element("tbody", {}, ...rows.slice(0, MAX_ROWS).map(line)));
}

function summarize({ rows, more, skipped }, elapsedMs) {
  const shown = format.plural(Math.min(rows.length, MAX_ROWS), "row");
  const extent = more || rows.length > MAX_ROWS ? `The first ${shown}` : shown;
  const aside = skipped ? `; skipped ${format.plural(skipped, "non-JSON value")}` : "";
  return `${extent} in ${format.millis(elapsedMs)}${aside}`;
}

function showOutcome({ summary = "", error = "", result }) {
  say(byId("query-summary"), summary);
  say(byId("query-error"), error);
  byId("query-result").replaceChildren(result ? table(result) : "");
  byId("query-result").hidden = !result?.columns.length;
}

// Comments may come before it.
function firstWord(sql) {
  const bare = sql.replace(/--[^\n]*|\/\*.*?(\*\/|$)/gs, " ");
  return bare.match(/^\s*(\w*)/)[1].toUpperCase();
}

let isRunning = false;

async function run(sql) {
  if (isRunning) return;
  const destroys = ["DELETE", "DROP"].includes(firstWord(sql));
  if (destroys && !confirm(`This cannot be undone. Run it?\n\n${sql}`)) return;
  isRunning = true;
  showOutcome({ summary: "Running…" });
  const startedMs = performance.now();
  try {
    const result = await api.query(sql);
    showOutcome({ result, summary: summarize(result, performance.now() - startedMs) });
  } catch (error) {
    showOutcome({ error: error.message });
  }
  isRunning = false;
}

byId("query").addEventListener("submit", (event) => {
  event.preventDefault();
  const sql = byId("sql").value;
  const needsPrefix = event.submitter === byId("explain") && firstWord(sql) !== "EXPLAIN";
  run(needsPrefix ? `EXPLAIN ${sql}` : sql);
});

byId("sql").addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  byId(event.shiftKey ? "explain" : "run").click();
});

document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input, textarea")) return;
  event.preventDefault();
  byId("sql").focus();
});
