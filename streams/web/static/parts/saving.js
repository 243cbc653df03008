// Changing something, and saying how that went.
import { refresh } from "../shell/live.js";
import { failed } from "./basics.js";
import { h, redraw } from "./dom.js";

/** `change()` gives the words for its success, or nothing if the reader thought better of it. */
export async function save(outcome, change, placeOfFailure = outcome) {
  try {
    const words = await change();
    if (!words) return;
    await refresh();
    redraw(outcome, h("p.notice.good", words));
  } catch (error) {
    redraw(placeOfFailure, failed(error));
  }
}

/** A form's `onsubmit`, which saves `change(form)` and ignores a second click meanwhile. */
export function submitter(outcome, change) {
  let isSaving = false;
  return async (event) => {
    event.preventDefault();
    if (isSaving) return;
    isSaving = true;
    await save(outcome, () => change(event.target));
    isSaving = false;
  };
}
