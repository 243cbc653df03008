// The token lasts as long as the tab, and is never in a cookie or an address.
const TOKEN = "trainrec-token";

/** A `status` of 0 means that no reply came. */
export class ApiError extends Error {
  constructor(status, message, body) {
    super(message);
    Object.assign(this, { status, body });
  }
}

/** The last reply of `/api/status`, and of how many people the last reply's figures were old. */
export const service = { status: null, behind: 0 };

export const keepToken = (token) => sessionStorage.setItem(TOKEN, token);
export const hasToken = () => sessionStorage.getItem(TOKEN) !== null;

export function authorization() {
  if (!hasToken()) return {};
  // Basic carries a token in any script, which a header could not hold as it stands.
  const bytes = new TextEncoder().encode(`:${sessionStorage.getItem(TOKEN)}`);
  return { Authorization: `Basic ${btoa(String.fromCharCode(...bytes))}` };
}

/** `body` is a form, or else is sent as JSON. With `exact`, the reply waits for current figures. */
export async function request(method, parts, { query = {}, body, exact = false, signal } = {}) {
  const search = String(new URLSearchParams(Object.entries(query).filter(([, value]) => (value ?? "") !== "")));
  const address = `api/${parts.map(encodeURIComponent).join("/")}${search && `?${search}`}`;
  const headers = { ...authorization(), ...(!exact && { Prefer: "wait=0" }) };
  if (body !== undefined && !(body instanceof FormData)) {
    [headers["Content-Type"], body] = ["application/json", JSON.stringify(body)];
  }
  let response, reply;
  try {
    response = await fetch(address, { method, headers, body, signal });
    reply = response.status === 204 ? null : await response.json();
  } catch {
    // A proxy's page of HTML says the same as silence.
    throw new ApiError(0, "The service does not answer. Check that it is still running.");
  }
  service.behind = Number(response.headers.get("X-Trainrec-Behind") ?? service.behind);
  if (response.status === 401) dispatchEvent(new Event("unauthorised"));
  if (!response.ok) throw new ApiError(response.status, reply.error ?? reply.rejected?.[0]?.error ?? response.statusText, reply);
  return reply;
}

/** `get(["learners", id, "path"], {k: 3})` */
export const get = (parts, query, options) => request("GET", parts, { query, ...options });

export const mayManage = async () => (await get(["access"])).rights.includes("manage");

/** Dates an event by the service's clock, since a browser's may be wrong, and later than `after`. */
export async function sendEvent(event, after = 0) {
  const { now } = await get(["status"]);
  const at = new Date(Math.max(+new Date(now), +new Date(after)) + 1).toISOString();
  await request("POST", ["events"], { body: { ...event, at } });
}
