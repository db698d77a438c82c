// Displays the tracker's and the follower's status. status.py defines the fields.
import { createElement, getElement, isOverflowing, setText } from "./dom.js";

const SCORED_STATES = ["TRACKING", "UNCERTAIN", "LOST"];
const FOLLOWER_LABELS = {
  DRIVING: "▲ DRIVING", TURNING: "↻ TURNING", HALTED: "❚❚ HALTED", OFF: "OFF",
  UNKNOWN: "UNKNOWN", ABSENT: "NO FOLLOWER",
};
const RANGE_SOURCES = { target_height: "height", box_size: "box size" };
const CAMERA_ATTRIBUTION_MS = 2000; // a timeout this soon after a camera fault is its effect

function formatRange(range) {
  if (!range) return "";
  if (range.source === "too_close") return "too close";
  const deviation = range.deviation >= 0.05 ? ` ± ${range.deviation.toFixed(1)}` : "";
  const source = range.source ? ` (${RANGE_SOURCES[range.source] ?? range.source})` : "";
  return `${range.meters.toFixed(1)}${deviation} m${source}`;
}

export class StatusPanel {
  #cameraFault = { message: "", time: -Infinity };
  #wasEnabled = false;
  #timeoutCause = ""; // the camera fault that made the follower time out
  #inputsJson = "";

  /**
   * The heartbeat stops with the video, so the follower can report a heartbeat timeout whose cause
   * is the camera. This records that cause, since the camera may recover.
   */
  onUpdate({ camera, follower }) {
    const now = performance.now();
    if (camera) this.#cameraFault = { message: camera, time: now };
    if (!follower) return;
    if (!follower.timed_out) this.#timeoutCause = "";
    else if (this.#wasEnabled && now - this.#cameraFault.time < CAMERA_ATTRIBUTION_MS) {
      this.#timeoutCause = `The camera stopped: ${this.#cameraFault.message}`;
    }
    this.#wasEnabled = follower.enabled;
  }

  /** `update` is null while the connection is closed or stalled. */
  render(update, isLive) {
    const { tracker, follower, inputs = [] } = update ?? {};
    const faults = inputs.filter(({ state }) => state !== "OK");
    const hasRangeConflict = follower?.state === "DRIVING" && follower.reason !== "";
    this.#renderTracker(update, isLive);
    this.#renderFollower(update, faults, hasRangeConflict);
    this.#renderInputs(inputs, faults);

    // On the video too, since the list may have to be scrolled.
    const warnings = faults.map(({ name, state }) => `${name} ${state}`);
    if (hasRangeConflict) warnings.unshift("range conflict");
    setText("warning-summary", `⚠ ${warnings.join(", ")}`);
    getElement("warning-summary").hidden = warnings.length === 0;

    getElement("details").classList.toggle("scrollable", isOverflowing(getElement("details")));
    getElement("clear").disabled = !tracker?.target_id;
    getElement("follow").disabled = !(isLive && tracker?.state === "TRACKING" && follower && !follower.enabled);
  }

  #renderTracker(update, isLive) {
    const tracker = update?.tracker;
    const state = tracker?.state ?? (update ? "NO TRACKER" : "OFFLINE");
    const isScored = SCORED_STATES.includes(state);
    setText("state", state);
    getElement("state").className = tracker ? state : "";
    getElement("meter").hidden = !isScored;
    getElement("meter").value = isScored ? tracker.confidence : 0;
    setText("confidence", isScored ? `${Math.round(100 * tracker.confidence)}%` : "");
    setText("range", formatRange(update?.range));
    const reason = tracker?.reason ?? "";
    setText("reason", state === "IDLE" && isLive ? `Drag a box around the target (${reason})` : reason);
    const isClipped = [getElement("reason"), getElement("reason").parentElement].some(isOverflowing);
    setText("full-tracker-reason", reason && isClipped ? `Tracker: ${reason}` : "");
  }

  #renderFollower(update, faults, hasRangeConflict) {
    let state = "UNKNOWN", reason = "There is no status from the robot. It may be moving.";
    if (update?.follower) {
      state = update.follower.state;
      reason = this.#timeoutCause || update.follower.reason;
      if (hasRangeConflict) reason = `Warning: ${reason}`;
      else if (faults.some(({ message }) => message === reason)) reason = ""; // listed below
    } else if (update?.follower_seen) {
      reason = "The follower has stopped reporting. The robot may be moving.";
    } else if (update) {
      [state, reason] = ["ABSENT", "No follower is running."];
    }
    document.body.dataset.follower = state;
    setText("follower-state", FOLLOWER_LABELS[state] ?? state);
    setText("follower-reason", reason);
    getElement("follower-reason").classList.toggle("warning", hasRangeConflict);
  }

  #renderInputs(inputs, faults) {
    const inputsJson = JSON.stringify(inputs);
    if (inputsJson === this.#inputsJson) return;
    this.#inputsJson = inputsJson;
    const faultItems = faults.map(({ name, state, topic, message }) =>
      createElement("li", createElement("strong", `${name} ${state}`), message || topic));
    const healthyItems = inputs
      .filter((input) => !faults.includes(input))
      .map(({ name, topic }) => Object.assign(createElement("li", `✓ ${name}`), { title: topic }));
    getElement("input-faults").replaceChildren(...faultItems);
    getElement("healthy-inputs").replaceChildren(...healthyItems);
  }
}
