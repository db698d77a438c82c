// Selects the frame to display. A frame has stamp, size, state, box, bitmap and arrivalTime.
const CATCH_UP_SPEED = 2; // relative to real time
const MAX_QUEUED_FRAMES = 32;

/**
 * A drag pauses the video once. The tracker's buffer is limited, so after the hold time the video
 * resumes from the paused frame and catches up. The displayed frame is never delayed for longer.
 */
export class Playback {
  #frames = []; // the displayed frame, then every later one
  #pause = null;

  get displayedFrame() {
    return this.#frames[0];
  }

  get newestFrame() {
    return this.#frames.at(-1);
  }

  addFrame(frame) {
    const frames = this.#frames;
    frames.push(frame);
    if (frames.length <= MAX_QUEUED_FRAMES) return;
    // Drop the frame whose removal leaves the shortest gap.
    const getGap = (index) => frames[index + 1].arrivalTime - frames[index - 1].arrivalTime;
    let dropIndex = 1;
    for (let index = 2; index < frames.length - 1; index++) {
      if (getGap(index) < getGap(dropIndex)) dropIndex = index;
    }
    frames.splice(dropIndex, 1)[0].bitmap.close();
  }

  pause(holdMs) {
    const startTime = this.displayedFrame.arrivalTime;
    this.#pause = { startTime, endTime: startTime + holdMs };
  }

  resume() {
    this.#pause = null;
  }

  /** Advances `displayedFrame` to the time `now`, and returns "paused", "delayed" or "live". */
  advance(now) {
    const pause = this.#pause, frames = this.#frames;
    if (pause && now < pause.endTime) return "paused";
    const position = pause ? pause.startTime + CATCH_UP_SPEED * (now - pause.endTime) : Infinity;
    while (frames.length > 1 && frames[1].arrivalTime <= position) frames.shift().bitmap.close();
    return position < now ? "delayed" : "live";
  }
}
