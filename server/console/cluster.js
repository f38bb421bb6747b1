// The nodes, the cluster's health in a word, and a log of the changes between two statuses.

import { byId, element, say, show } from "./dom.js";
import * as format from "./format.js";

const MAX_EVENTS = 200;

const ROLES = {
  leader: { tone: "accent" },
  follower: { tone: "good", news: "is in sync" },
  syncing: { tone: "warn", news: "is syncing" },
  unreachable: { tone: "bad", news: "is unreachable" },
};

export function logEvent(tone, text) {
  const events = byId("events");
  const time = element("time", { class: tone }, format.clock(Date.now()));
  events.prepend(element("li", {}, time, element("span", {}, text)));
  events.children[MAX_EVENTS]?.remove();
}

export function showHealth(tone, word, explanation = "") {
  byId("health").className = `pill ${tone}`;
  say(byId("health"), word);
  byId("banner").className = `banner ${tone}`;
  byId("banner").hidden = !explanation;
  say(byId("banner"), explanation);
  document.title = `${word} · zcache`;
}

function judge({ leader, nodes, zookeeper, waiting_for, answered_by }) {
  if (leader === null) {
    return ["bad", "No leader", `${answered_by} sees no leader. It is waiting for ${waiting_for}.`];
  }
  if (zookeeper === "disconnected") {
    return ["warn", "No ZooKeeper", `${answered_by} has lost ZooKeeper, which a failover needs.`];
  }
  const inSync = nodes.filter((node) => node.in_sync).length;
  if (inSync < nodes.length) return ["warn", `${inSync} of ${nodes.length} in sync`];
  return ["good", `${format.plural(inSync, "node")} in sync`];
}

const figure = (name, value) =>
  element("div", {}, element("dt", { class: "muted" }, name), element("dd", {}, value));

function nodeCard(node, followers) {
  const lagMs = followers.find(({ id }) => id === node.id)?.lag_ms;
  return element("li", { class: `card ${ROLES[node.role].tone}` },
    element("div", { class: "heading" },
      element("h3", { title: node.id }, node.id),
      element("span", { class: "pill" }, node.role)),
    element("p", { class: "muted" }, node.note || (node.address === node.id ? "" : node.address)),
    element("dl", {},
      figure("Entries", format.count(node.entries)),
      figure("Memory", format.bytes(node.used_memory)),
      figure("Lag", lagMs === 0 ? "none" : format.millis(lagMs)),
      figure("Uptime", format.seconds(node.uptime_s))));
}

// The status forgets a node that dies. The page keeps it in sight until it is back or replaced.
let departed = [];

function trackDepartures(before, status) {
  const isListed = (node) => status.nodes.some(({ id }) => id === node.id);
  const size = before.nodes.length + departed.length;
  const gone = before.nodes.filter((node) => !isListed(node)).map(({ id, address }) => {
    logEvent("bad", `${id} has left`);
    const note = `left the cluster at ${format.clock(Date.now())}`;
    return { id, address, role: "unreachable", note };
  });
  const vacancies = Math.max(0, size - status.nodes.length);
  departed = [...gone, ...departed.filter((node) => !isListed(node))].slice(0, vacancies);
}

function logChanges(before, status) {
  for (const { id, role } of status.nodes) {
    const roleBefore = before.nodes.find((node) => node.id === id)?.role;
    const { tone, news } = ROLES[role];
    if (news && role !== roleBefore) logEvent(tone, `${id} ${news}`);
  }
  if (status.zookeeper !== before.zookeeper) {
    logEvent(status.zookeeper === "connected" ? "good" : "warn", `ZooKeeper is ${status.zookeeper}`);
  }
  if (status.leader === before.leader && status.epoch === before.epoch) return;
  if (status.leader !== null) logEvent("accent", `${status.leader} leads epoch ${status.epoch}`);
  else if (before.leader !== null) logEvent("bad", "There is no leader");
}

let previous = null;

export function showCluster(status, followers) {
  if (previous) {
    trackDepartures(previous, status);
    logChanges(previous, status);
  }
  previous = status;

  const nodes = [...status.nodes, ...departed];
  nodes.sort((one, other) => one.id.localeCompare(other.id, "en", { numeric: true }));
  show(byId("nodes"), nodes.map((node) => nodeCard(node, followers)));
  showHealth(...judge({ ...status, nodes }));
}
