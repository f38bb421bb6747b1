// The node's HTTP API. Paths are relative, so the console also works under a proxy's prefix.

export const UNAUTHORIZED = 401;

const POLL_PATIENCE_MS = 3000;
const QUERY_PATIENCE_MS = 120_000;
const PASSWORD_ITEM = "zcache-password";

// The password stays with this tab, and no other page can make the browser send it.
export const hasPassword = () => sessionStorage.getItem(PASSWORD_ITEM) !== null;
export const rememberPassword = (password) => sessionStorage.setItem(PASSWORD_ITEM, password);
export const forgetPassword = () => sessionStorage.removeItem(PASSWORD_ITEM);

// Basic, because unlike Bearer it can carry any character.
function authorization() {
  if (!hasPassword()) return {};
  const bytes = new TextEncoder().encode(`default:${sessionStorage.getItem(PASSWORD_ITEM)}`);
  return { Authorization: `Basic ${btoa(String.fromCharCode(...bytes))}` };
}

// Rejects with an error that has a message for the operator, and any `status` of the response.
async function request(path, { patienceMs = POLL_PATIENCE_MS, reviver, headers, ...options } = {}) {
  let response, content;
  try {
    response = await fetch(path, {
      ...options,
      headers: { ...headers, ...authorization() },
      credentials: "omit", // or a 401 would open the browser's own dialog
      signal: AbortSignal.timeout(patienceMs),
    });
    content = JSON.parse(await response.text(), reviver);
  } catch {
    throw new Error(`${location.host} does not answer.`);
  }
  if (response.ok) return content;
  throw Object.assign(new Error(content.message), { status: response.status });
}

// A JavaScript number would round a 64-bit integer.
const keepDigits = (name, value, context) =>
  context && typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER
    ? JSON.rawJSON(context.source)
    : value;

const inCache = (cache, rest) => request(`v1/caches/${encodeURIComponent(cache)}/${rest}`);

export const status = () => request("v1/status");
export const stats = () => request("v1/stats");
export const hotKeys = (cache, count) => inCache(cache, `hotkeys?count=${count}`);
export const queryStats = (cache) => inCache(cache, "query-stats");

export const query = (sql) => request("v1/query", {
  method: "POST",
  headers: { "Content-Type": "application/json" },
  body: JSON.stringify({ sql }),
  patienceMs: QUERY_PATIENCE_MS,
  reviver: keepDigits,
});
