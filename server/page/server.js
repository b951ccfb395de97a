/* Requests to the server that sent this page. */

/** Where its routes begin, which behind a proxy need not be at the root. */
const BASE = location.origin + location.pathname.replace(/\/?$/, "/");

/** The server writes the bytes of a name that are not text as \xNN. */
const pathSegment = (name) =>
  encodeURIComponent(name).replace(/%5Cx([0189a-f][\da-f]|7f)/g, (_, byte) => `%${byte.toUpperCase()}`);

const modelPath = ({ name, version }) =>
  `v2/models/${pathSegment(name)}/versions/${pathSegment(version)}`;

/** A GET, or with a body a POST. Throws an error with the server's own words and its `status`. */
async function ask(path, body) {
  const method = body === undefined ? "GET" : "POST";
  // No other origin's page may send such a header, so it vouches for this one behind any proxy.
  const headers = { "Nnservd-Page": "1", ...(key && { Authorization: `Bearer ${key}` }) };
  const response = await fetch(BASE + path, { method, headers, body, cache: "no-store" }).catch(() => {
    throw new Error("The server does not answer.");
  });
  if (response.ok) return response;
  // A proxy's errors are not JSON.
  const { error } = await response.json().catch(() => ({}));
  const wantsKey = /^Bearer realm="nnservd"/.test(response.headers.get("WWW-Authenticate"));
  throw Object.assign(new Error(error ?? response.statusText), { status: response.status, wantsKey });
}

const askJson = async (path, body) => (await ask(path, body)).json();

/** Tensors may hold a bare NaN or Infinity, which JSON lacks. NaN becomes null. */
function parseWithNonFinite(text) {
  const standIns = { NaN: "null", Infinity: "1e999" };
  return JSON.parse(text.replace(/"(?:[^"\\]|\\.)*"|NaN|Infinity/g, (token) => standIns[token] ?? token));
}
