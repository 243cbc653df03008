// Signing in and out.
import { code } from "../parts/basics.js";
import { h } from "../parts/dom.js";
import { hasToken, keepToken, service } from "./api.js";

export const alone = (title, ...content) => h(".alone.card", h("h1", title), content);

export function signIn(proceed, refusal) {
  const input = h("input", { type: "password", required: "", autofocus: "", autocomplete: "current-password" });
  function submit(event) {
    event.preventDefault();
    keepToken(input.value.trim());
    proceed();
  }
  return alone("Sign in",
    h("p.note.sign-in", "Enter a token that the service was given, such as ", code("TRAINREC_TOKEN"), "."),
    hasToken() && h("p.notice", { role: "alert" }, refusal),
    h("form.inline", { onsubmit: submit }, h("label.field", "Token", input), h("button.button", "Sign in")));
}

/** What the reader typed goes with the token, since it may hold names. */
export function startSession(proceed) {
  addEventListener("unauthorised", () => (service.status = null));
  document.querySelector("#sign-out").addEventListener("click", () => {
    sessionStorage.clear();
    service.status = null;
    document.querySelector("main").replaceChildren();
    document.querySelector("#search input").value = "";
    proceed();
  });
}
