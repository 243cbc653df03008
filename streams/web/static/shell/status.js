// The heartbeat: it keeps the page's figures current, and says when they are not.
import { h, present } from "../parts/dom.js";
import { people } from "../parts/format.js";
import { chooseZone, moment, zone } from "../parts/time.js";
import { get, hasToken, service } from "./api.js";
import { poll } from "./live.js";

const BEAT_MS = 2000;
const SILENCE_MS = 8000;
let heardAt = null;

function tell(tone, words) {
  const banner = document.querySelector("#status");
  if (banner.textContent !== words) banner.replaceChildren(...present(words && h(`p.${tone}`, words)));
  document.body.classList.toggle("down", tone === "bad");
}

export async function checkStatus() {
  try {
    service.status = await get(["status"], {}, { signal: AbortSignal.timeout(SILENCE_MS) });
    heardAt = service.status.now;
    const { not_ready: problem } = service.status;
    const recount = service.behind ? `Counting ${people(service.behind)} anew. Lists and totals are not current yet.` : "";
    tell("warn", problem ? `Figures may be out of date: ${problem}.` : recount);
    offerZones();
  } catch (error) {
    const since = heardAt ? ` What you see is from ${moment(heardAt)}.` : "";
    if (error.status) tell("warn", "");
    else tell("bad", `The service is down, or cannot be reached.${since}`);
    throw error;
  } finally {
    document.querySelector("#sign-out").hidden = !(hasToken() && service.status);
  }
}

function offerZones() {
  const select = document.querySelector("#zone");
  if (select.value === zone()) return;
  const names = new Set([zone(), "UTC", ...Intl.supportedValuesOf("timeZone")]);
  select.replaceChildren(...[...names].map((name) => h("option", name)));
}

export function startStatus(showPage) {
  async function beat() {
    if (!document.hidden && !document.querySelector(".sign-in")) {
      const wasDown = document.body.classList.contains("down");
      const isUp = await checkStatus().then(() => true, () => false);
      if (isUp && wasDown && document.querySelector(".retries")) showPage();
      else if (isUp) poll();
    }
    setTimeout(beat, service.behind ? BEAT_MS / 4 : BEAT_MS);
  }
  setTimeout(beat, BEAT_MS / 2);
  document.querySelector("#zone").addEventListener("change", ({ target }) => {
    chooseZone(target.value);
    showPage();
  });
  offerZones();
}
