// The token lasts as long as the tab, and is never in a cookie or an address.
const TOKEN = "trainrec-token";

export class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const keepToken = (token) => sessionStorage.setItem(TOKEN, token);
export const hasToken = () => sessionStorage.getItem(TOKEN) !== null;

/** `get(["learners", id, "path"], {k: 3})` */
export async function get(parts, query = {}) {
  const search = String(new URLSearchParams(query));
  const address = `api/${parts.map(encodeURIComponent).join("/")}${search && `?${search}`}`;
  const headers = {};
  if (hasToken()) {
    // Basic carries a token in any script, which a header could not hold as it stands.
    const bytes = new TextEncoder().encode(`:${sessionStorage.getItem(TOKEN)}`);
    headers.Authorization = `Basic ${btoa(String.fromCharCode(...bytes))}`;
  }
  const response = await fetch(address, { headers }).catch(() => {
    throw new ApiError(0, "The service does not answer. Check that it is still running.");
  });
  const body = await response.json().catch(() => ({ error: response.statusText }));
  if (!response.ok) throw new ApiError(response.status, body.error);
  return body;
}
