// What every page needs: asking the server, making elements, and judging a picture's age.

export const LATE_S = 2;
export const byId = (id) => document.getElementById(id);
export const pause = (ms) => new Promise((done) => setTimeout(done, ms));
export const nowS = () => performance.now() / 1000;

// Strings among the children become text, never markup.
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// The page's own address may hold a password, with which fetch refuses relative ones.
export function address(path, query = {}) {
  const url = new URL(path, location.origin + location.pathname);
  url.search = new URLSearchParams(query);
  return url;
}

// A refusal is thrown with the server's own words, and `isRefusal`.
export async function ask(path, query = {}, options = {}) {
  const response = await fetch(address(path, query), { signal: AbortSignal.timeout(30000), ...options });
  if (!response.ok) throw Object.assign(new Error(await response.text()), { isRefusal: true });
  return response;
}

export async function getJson(path, query = {}) {
  return (await ask(path, query, { signal: AbortSignal.timeout(5000) })).json();
}

export async function postJson(path, content) {
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(content) };
  return (await ask(path, {}, options)).json();
}

export async function forever(step, restMs) {
  for (;;) await step().then(() => pause(restMs), () => pause(700));
}

export function setPill(pill, state, text = state) {
  pill.className = `pill ${state}`;
  if (pill.textContent !== text) pill.textContent = text;
}

export function duration(seconds) {
  if (seconds < 90) return `${seconds.toFixed(seconds < 10 ? 1 : 0)}\u00a0s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds / 3600)} h`;
}

// The server's status, unless the picture on this screen is older than the server knows.
export function statusOnScreen(status, ageS) {
  return ["ok", "degraded", "overloaded"].includes(status) && ageS > LATE_S ? "late" : status;
}

export function noticeFor(status, ageS) {
  const age = Number.isFinite(ageS) ? `This picture is ${duration(ageS)} old.` : "No picture has come yet.";
  const notices = {
    starting: "Waiting for the first picture.",
    disconnected: `No connection to tiepoint. ${age}`,
    stalled: `The run has stalled. ${age}`,
    late: age,
  };
  return notices[status] ?? "";
}

export const CAMERA_STATES = {
  refused: "wrong user or password",
  resized: "picture size changed",
  unjoined: "cannot be stitched",
  unplaced: "floor marks do not fit",
};
export const describeState = (state) => CAMERA_STATES[state] ?? state;
