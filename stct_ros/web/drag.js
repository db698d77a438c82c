// Turns a drag into a box in camera pixels. It may start anywhere but on a control.
import { getElement } from "./dom.js";
import { getImagePoint } from "./video.js";

const MIN_BOX_PIXELS = 4;
const CONTROLS = "button, #login, #stop-failure, .scrollable";

export class BoxDrag {
  #drag = null;
  #callbacks;

  /**
   * `onStart()` returns the image's size, or null to refuse the drag. `onRelease(box)` gets null
   * for a box under MIN_BOX_PIXELS. `onMove()` follows each move, and `onEnd()` each drag.
   */
  constructor(callbacks) {
    this.#callbacks = callbacks;
    addEventListener("pointerdown", (event) => this.#start(event));
    addEventListener("pointermove", (event) => this.#move(event) && callbacks.onMove());
    addEventListener("pointerup", (event) => this.#move(event) && this.#release());
    addEventListener("pointercancel", ({ pointerId }) => pointerId === this.#drag?.pointerId && this.cancel());
    addEventListener("dragstart", (event) => event.preventDefault());
    // A long touch would open the context menu, which cancels the pointer.
    addEventListener("contextmenu", (event) => this.#drag && event.preventDefault());
  }

  /** x, y, width and height; null without a drag. */
  get box() {
    if (!this.#drag) return null;
    const { start: [startX, startY], end: [endX, endY] } = this.#drag;
    return [Math.min(startX, endX), Math.min(startY, endY), Math.abs(endX - startX), Math.abs(endY - startY)];
  }

  cancel() {
    if (!this.#drag) return;
    this.#drag = null;
    this.#callbacks.onEnd();
  }

  #hasArea() {
    return this.#drag !== null && Math.min(...this.box.slice(2)) >= MIN_BOX_PIXELS;
  }

  #start(event) {
    if (event.button !== 0 || event.target.closest(CONTROLS)) return;
    // A second finger replaces one that only rests on the screen. A primary pointer replaces any
    // drag, so that a missed pointerup cannot block later ones.
    if (!event.isPrimary && this.#hasArea()) return;
    this.cancel();
    const imageSize = this.#callbacks.onStart();
    if (!imageSize) return;
    const canvas = getElement("video"), point = getImagePoint(event, imageSize);
    const startedOnVideo = event.target === canvas;
    this.#drag = { pointerId: event.pointerId, imageSize, startedOnVideo, start: point, end: point };
    canvas.setPointerCapture(event.pointerId);
    this.#callbacks.onMove();
  }

  #move(event) {
    if (event.pointerId !== this.#drag?.pointerId) return false;
    this.#drag.end = getImagePoint(event, this.#drag.imageSize);
    return true;
  }

  #release() {
    if (this.#hasArea()) this.#callbacks.onRelease(this.box);
    else if (this.#drag.startedOnVideo) this.#callbacks.onRelease(null);
    this.cancel();
  }
}
