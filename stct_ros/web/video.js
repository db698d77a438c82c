// Draws frames and boxes, and converts between screen and camera pixels.
import { getElement } from "./dom.js";

const BOX_COLORS = { TRACKING: "#3cdc50", UNCERTAIN: "#ffbe00" };
const canvas = getElement("video"), context = canvas.getContext("2d");

/** Returns the image's scale and origin on the screen, as `object-fit: contain` lays it out. */
function getImageTransform([imageWidth, imageHeight]) {
  const { left, top, width, height } = canvas.getBoundingClientRect();
  const scale = Math.min(width / imageWidth, height / imageHeight);
  return { scale, x: left + (width - scale * imageWidth) / 2, y: top + (height - scale * imageHeight) / 2 };
}

/** Returns the camera pixel that is nearest to a pointer event. */
export function getImagePoint({ clientX, clientY }, imageSize) {
  const { scale, x, y } = getImageTransform(imageSize);
  return [clientX - x, clientY - y].map((offset, axis) => Math.min(Math.max(offset / scale, 0), imageSize[axis]));
}

export function drawFrame({ bitmap, size, state, box }, isLive, draggedBox) {
  [canvas.width, canvas.height] = [bitmap.width, bitmap.height];
  context.drawImage(bitmap, 0, 0);
  context.scale(bitmap.width / size[0], bitmap.height / size[1]);
  const { scale } = getImageTransform(size);
  const drawBox = (color, rectangle) => {
    for (const [style, width] of [["#000", 5], [color, 3]]) {
      [context.strokeStyle, context.lineWidth] = [style, width / scale];
      context.strokeRect(...rectangle);
    }
  };
  if (isLive && box && BOX_COLORS[state]) drawBox(BOX_COLORS[state], box);
  if (draggedBox) drawBox("#fff", draggedBox);
}
