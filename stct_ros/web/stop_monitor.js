// Reports each Stop that the follower has not confirmed.
import { getElement, setText } from "./dom.js";

const ANSWER_TIMEOUT_MS = 3000; // longer than the server's timeout, whose answer names the cause
const STORAGE_KEY = "stopFailure";

/** A failure stays, also over a reload, until a Stop is confirmed or the operator dismisses it. */
export class StopMonitor {
  #timer = null;

  constructor() {
    this.#setFailure(sessionStorage.getItem(STORAGE_KEY) ?? "");
    getElement("dismiss").onclick = () => this.#setFailure("");
  }

  onSent() {
    // Repeated presses do not postpone the timeout.
    this.#timer ??= setTimeout(
      () => this.onFailed(`Stop was not confirmed in ${ANSWER_TIMEOUT_MS / 1000} s: the connection has stalled.`),
      ANSWER_TIMEOUT_MS,
    );
  }

  onAnswer({ success, message }) {
    if (!success) return this.onFailed(`The follower did not confirm Stop: ${message}`);
    this.#cancelTimer();
    this.#setFailure("");
  }

  onDisconnected() {
    if (this.#timer !== null) this.onFailed("The connection closed before Stop was confirmed.");
  }

  onFailed(cause) {
    this.#cancelTimer();
    this.#setFailure(cause);
  }

  #cancelTimer() {
    clearTimeout(this.#timer);
    this.#timer = null;
  }

  #setFailure(cause) {
    setText("stop-failure-cause", cause);
    getElement("stop-failure").hidden = cause === "";
    sessionStorage.setItem(STORAGE_KEY, cause);
  }
}
