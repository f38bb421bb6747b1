// Polls the node that served the page, and asks for the password when the node wants one.

import * as api from "./api.js";
import { refreshSelectedCache, showCaches } from "./caches.js";
import { logEvent, showCluster, showHealth } from "./cluster.js";
import { byId, say } from "./dom.js";
import * as format from "./format.js";
import "./query.js";
import { showSlowLog } from "./slow_log.js";
import { showTrends } from "./trends.js";

const POLL_MS = 1000;

let lostAtWallMs = null;

function showFigures(status, { node, cluster }) {
  if (lostAtWallMs) logEvent("good", `${node.id} answers again`);
  lostAtWallMs = null;
  document.body.className = cluster ? "" : "leaderless";
  byId("sign-in").hidden = true;
  byId("sign-out").hidden = !api.hasPassword();
  byId("dashboard").hidden = false;

  showCluster(status, cluster?.followers ?? []);
  say(byId("origin"), `cluster ${node.cluster} · epoch ${status.epoch} · seen from ${node.id}`);
  showTrends(cluster);
  if (!cluster) return;
  showCaches(cluster.caches);
  showSlowLog(cluster.slow);
}

function showLoss(error) {
  if (!lostAtWallMs) logEvent("bad", "Lost this node");
  lostAtWallMs ??= Date.now();
  document.body.className = "disconnected";
  showHealth("bad", "Disconnected",
    `${error.message} Trying again since ${format.clock(lostAtWallMs)}. ` +
    "Other nodes may be serving, and each has this console.");
  showTrends(null);
}

async function askForPassword() {
  const form = byId("sign-in");
  showHealth("warn", "Locked");
  say(byId("sign-in-error"), api.hasPassword() ? "The node refused that password." : "");
  api.forgetPassword();
  byId("dashboard").hidden = byId("sign-out").hidden = true;
  form.hidden = false;
  byId("password").focus();

  await new Promise((resolve) => form.addEventListener("submit", resolve, { once: true }));
  api.rememberPassword(byId("password").value);
  form.reset();
}

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

let cacheRefresh = null;

async function poll() {
  const nextPoll = pause(POLL_MS);
  try {
    const [status, stats] = await Promise.all([api.status(), api.stats()]);
    showFigures(status, stats);
    // This waits for the leader, and so must not hold up the news that there is none.
    if (stats.cluster) cacheRefresh ??= refreshSelectedCache().then(() => (cacheRefresh = null));
  } catch (error) {
    if (error.status === api.UNAUTHORIZED) return askForPassword();
    showLoss(error);
  }
  return nextPoll;
}

byId("sign-in").addEventListener("submit", (event) => event.preventDefault());
byId("sign-out").addEventListener("click", () => {
  api.forgetPassword();
  location.reload();
});

for (;;) await poll();
