// The token: from the URL's fragment, from the form, or from earlier in this tab's session.
import { getElement, setText } from "./dom.js";

const FRAGMENT_PREFIX = "#token=", STORAGE_KEY = "token";

/** Leaves a percent sign that starts no valid escape sequence as it is. */
function decodePercentEscapes(text) {
  return text.replace(/(%[0-9a-f]{2})+/gi, (escapes) => {
    try {
      return decodeURIComponent(escapes);
    } catch {
      return escapes;
    }
  });
}

/** Returns each token that the fragment can mean: "+" and "%20" are literal in some tokens. */
function parseFragment(fragment) {
  const text = fragment.slice(FRAGMENT_PREFIX.length);
  const tokens = [decodePercentEscapes(text), decodePercentEscapes(text.replaceAll("+", " ")), text];
  return [...new Set(tokens.map((token) => token.trim()))];
}

export class Login {
  #candidates = [sessionStorage.getItem(STORAGE_KEY) ?? ""];
  #connect;

  /** `connect` opens a connection that sends `this.token`. */
  constructor(connect) {
    this.#connect = connect;
    // A fragment never reaches a server or its logs. It is removed from the address bar too.
    if (location.hash.startsWith(FRAGMENT_PREFIX)) {
      this.#candidates = parseFragment(location.hash);
      history.replaceState(null, "", location.pathname);
    }
    addEventListener("hashchange", () => location.reload());
    getElement("token").oninput = () => this.#showError("");
    getElement("login").onsubmit = (event) => {
      event.preventDefault();
      this.#candidates = [getElement("token").value.trim()];
      this.#showError("");
      getElement("login").hidden = true;
      connect();
    };
  }

  get token() {
    return this.#candidates[0];
  }

  onAccepted() {
    sessionStorage.setItem(STORAGE_KEY, this.token);
  }

  onRejected() {
    if (this.#candidates.length > 1) {
      this.#candidates.shift();
      this.#connect();
      return;
    }
    const wasSubmitted = this.token !== "" || getElement("token").value !== "";
    sessionStorage.removeItem(STORAGE_KEY);
    getElement("login").hidden = false;
    this.#showError(wasSubmitted ? "That token is wrong. Enter the robot's STCT_OPERATOR_TOKEN." : "");
    getElement("token").focus();
    getElement("token").select();
  }

  #showError(message) {
    setText("token-error", message);
    getElement("token").setAttribute("aria-invalid", message !== "");
  }
}
