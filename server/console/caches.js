// The table of caches, and the hot keys and query statistics of the one that is selected.

import * as api from "./api.js";
import { byId, element, say, show, styled } from "./dom.js";
import * as format from "./format.js";

const HOT_KEYS = 8;
const FIELDS_TO_INDEX = 5;

let caches = [];
let selected = null;

function generationsBar({ generations, entries }) {
  if (!generations) return element("span", { class: "muted" }, "none");
  if (entries === 0) return element("span", { class: "muted" }, "empty");
  const label = generations
    .map((each, number) =>
      `generation ${number}: ${format.exact(each.entries)} in ${format.bytes(each.used_memory)}`)
    .join("\n");
  const parts = generations.map((each, number) =>
    styled(element("span", { class: `gen${number}` }), "flex-grow", each.entries));
  return element("div", { class: "generations", role: "img", title: label }, ...parts);
}

function usage(unit, used, limit) {
  const bound = element("span", { class: "muted" }, limit ? ` / ${unit(limit)}` : "");
  return element("span", {}, unit(used), bound);
}

function cacheRow(cache) {
  const { name, hits, misses } = cache;
  const button = { class: "link clip", value: name, "aria-pressed": name === selected };
  const figures = [
    usage(format.count, cache.entries, cache.max_entries),
    usage(format.bytes, cache.used_memory, cache.max_memory),
    format.percent(hits / (hits + misses)),
    format.count(cache.evictions),
    format.count(cache.expiries),
  ];
  return element("tr", {},
    element("td", {}, element("button", button, format.visible(name))),
    element("td", {}, cache.policy),
    ...figures.map((figure) => element("td", { class: "number" }, figure)),
    element("td", {}, generationsBar(cache)));
}

function hotKeyRow({ key, count }, highestCount) {
  const text = format.key(key);
  const row = element("li", {},
    element("code", { class: "clip", title: text }, text),
    element("span", { class: "muted" }, format.count(count)));
  return styled(row, "--share", `${Math.round((100 * count) / highestCount)}%`);
}

function describeQueries(name, { optimized, unoptimized, longest, worth_indexing }) {
  const tally = ({ count, average_ms }, kind) =>
    `${format.exact(count)} ${kind}` + (count ? ` (${format.millis(average_ms)} each)` : "");
  const fields = worth_indexing.slice(0, FIELDS_TO_INDEX).map(({ field }) => field);
  return [
    `Queries on ${name}: ${tally(optimized, "with an index")}, ${tally(unoptimized, "without")}`,
    longest && `Longest, at ${format.millis(longest.ms)}: ${format.sql(longest.query)}`,
    fields.length && `Worth indexing: ${fields.join(", ")}`,
  ].filter(Boolean).map(format.visible).join("\n");
}

export async function refreshSelectedCache() {
  const name = selected;
  try {
    const [hotKeys, queries] =
      await Promise.all([api.hotKeys(name, HOT_KEYS), api.queryStats(name)]);
    if (name !== selected) return;
    show(byId("hot-keys"), hotKeys.map((each) => hotKeyRow(each, hotKeys[0].count)));
    say(byId("query-stats"), describeQueries(name, queries));
    say(byId("cache-error"), "");
  } catch (error) {
    say(byId("cache-error"), error.message);
  }
}

function select(name) {
  if (name !== selected) {
    show(byId("hot-keys"), []);
    say(byId("query-stats"), "");
  }
  selected = name;
  say(byId("selected-cache"), `in ${format.visible(name)}`);
  byId("sql").placeholder = `SELECT * FROM "${name.replaceAll('"', '""')}" LIMIT 10`;

  const hadFocus = byId("caches").contains(document.activeElement);
  show(byId("caches"), caches.map(cacheRow));
  if (hadFocus && !byId("caches").contains(document.activeElement)) {
    byId("caches").querySelector('[aria-pressed="true"]').focus();
  }
}

export function showCaches(list) {
  caches = list;
  const busiest = () => list.reduce((most, cache) => (cache.hits > most.hits ? cache : most));
  select((list.find(({ name }) => name === selected) ?? busiest()).name);
}

byId("caches").addEventListener("click", ({ target }) => {
  select(target.closest("tr").querySelector("button").value);
  refreshSelectedCache();
});
