// Turns the leader's running totals into rates, and charts the last five minutes of them.

import { Chart } from "./chart.js";
import { byId } from "./dom.js";
import * as format from "./format.js";

const HISTORY_MS = 300_000;
const COUNTERS = ["commands", "hits", "misses", "evictions"];

const perSecond = (rate) => (Number.isFinite(rate) ? `${format.count(rate)}/s` : "–");

const charts = [
  new Chart(byId("throughput"), {
    unit: perSecond,
    series: {
      commands: () => "commands",
      writes: ({ writes }) => `writes ${perSecond(writes)}`,
    },
  }),
  new Chart(byId("hit-ratio"), {
    unit: format.percent,
    top: 1,
    series: {
      hitRatio: ({ hits, misses }) => `hits ${perSecond(hits)}, misses ${perSecond(misses)}`,
    },
  }),
  new Chart(byId("latency"), {
    unit: format.micros,
    series: {
      p99Us: () => "99th percentile",
      medianUs: ({ medianUs }) => `median ${format.micros(medianUs)}`,
    },
  }),
  new Chart(byId("memory"), {
    unit: format.bytes,
    base: 1024,
    series: {
      used: ({ limit, evictions }) => `of ${format.bytes(limit)}, evicts ${perSecond(evictions)}`,
    },
  }),
];

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const minus = (counts, earlier) => counts.map((count, bucket) => count - earlier[bucket]);

// Takes the commands of a bucket to be spread evenly over it.
function quantileUs(boundsUs, counts, share) {
  let rank = share * sum(counts);
  if (rank === 0) return null;
  for (const [bucket, upperUs] of boundsUs.entries()) {
    const lowerUs = boundsUs[bucket - 1] ?? 0;
    if (rank <= counts[bucket]) return lowerUs + ((upperUs - lowerUs) * rank) / counts[bucket];
    rank -= counts[bucket];
  }
  return boundsUs.at(-1);
}

// Has no members if the totals cannot be compared: they are two leaders', or were reset.
export function rates(before, now) {
  if (before?.epoch !== now.epoch || now.clock_ms <= before.clock_ms) return {};
  const perSecondOf = (change) => (1000 * change) / (now.clock_ms - before.clock_ms);
  const changes = COUNTERS.map((name) => now[name] - before[name]);
  const reads = minus(now.latency.reads, before.latency.reads);
  const writes = minus(now.latency.writes, before.latency.writes);
  if (Math.min(...changes, ...reads, ...writes) < 0) return {};

  const [commands, hits, misses, evictions] = changes.map(perSecondOf);
  const timed = reads.map((count, bucket) => count + writes[bucket]);
  return {
    commands,
    hits,
    misses,
    evictions,
    writes: perSecondOf(sum(writes)),
    hitRatio: hits + misses > 0 ? hits / (hits + misses) : null,
    medianUs: quantileUs(now.latency.bounds_us, timed, 0.5),
    p99Us: quantileUs(now.latency.bounds_us, timed, 0.99),
  };
}

let samples = [];
let previous = null;

// `totals` is null if the leader's figures could not be had.
export function showTrends(totals) {
  const sample = { pageMs: performance.now(), wallMs: Date.now() };
  if (totals) {
    Object.assign(sample, rates(previous, totals), {
      used: totals.used_memory,
      limit: totals.max_memory,
      failedOver: previous !== null && previous.epoch !== totals.epoch,
    });
    previous = totals;
  }
  samples = [...samples.filter(({ pageMs }) => sample.pageMs - pageMs <= HISTORY_MS), sample];
  for (const chart of charts) chart.draw(samples);
}
