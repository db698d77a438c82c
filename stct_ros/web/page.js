// Connects the page's modules to the WebSocket. viewer.py describes the protocol.
import { getElement, setText } from "./dom.js";
import { BoxDrag } from "./drag.js";
import { Login } from "./login.js";
import { Playback } from "./playback.js";
import { StatusPanel } from "./status.js";
import { StopMonitor } from "./stop_monitor.js";
import { drawFrame } from "./video.js";

const STALE_MS = 1000, RETRY_MS = 1000, ANSWER_DISPLAY_MS = 8000, RENDER_PERIOD_MS = 200;
const CLOSE_BAD_TOKEN = 4401, CLOSE_FULL = 4429, CLOSE_MESSAGE_TOO_BIG = 1009;
const PLAYBACK_LABELS = { paused: "Held while you drag", delayed: "Catching up", live: "" };

let socket, connectionFault = "Connecting";
let latestUpdate = {}, updateTime = -Infinity;
let answerTimer, animationFrame;

const login = new Login(connect);
const playback = new Playback(), statusPanel = new StatusPanel(), stopMonitor = new StopMonitor();
const drag = new BoxDrag({ onStart: startDrag, onMove: render, onRelease: sendTarget, onEnd: endDrag });

const isConnected = () => performance.now() - updateTime < STALE_MS;
const getFrameAge = () => performance.now() - (playback.newestFrame?.arrivalTime ?? -Infinity);
const isLive = () => isConnected() && getFrameAge() < STALE_MS;

function connect() {
  socket = new WebSocket(new URL("socket", location.href.split("#")[0].replace(/^http/, "ws")));
  let update;
  socket.onopen = () => socket.send(login.token);
  socket.onmessage = async ({ data }) => {
    if (data instanceof Blob) {
      addFrame({ ...update.picture, bitmap: await createImageBitmap(data), arrivalTime: performance.now() });
    } else {
      const message = JSON.parse(data);
      if (message.answer) return handleAnswer(message.answer);
      if (!update) login.onAccepted();
      update = message;
      if (update.picture) return; // its bytes come next
    }
    [latestUpdate, updateTime, connectionFault] = [update, performance.now(), "The connection has stalled"];
    statusPanel.onUpdate(update);
    render();
    sendMessage({ do: "shown", watching: !document.hidden });
  };
  socket.onclose = ({ code }) => {
    updateTime = -Infinity;
    connectionFault = code === CLOSE_FULL ? "Too many pages are open" : "No connection to the robot";
    stopMonitor.onDisconnected();
    if (code === CLOSE_BAD_TOKEN || (code === CLOSE_MESSAGE_TOO_BIG && !update)) login.onRejected();
    else setTimeout(connect, RETRY_MS);
    render();
  };
}

function addFrame(frame) {
  const previousSize = playback.newestFrame?.size;
  playback.addFrame(frame);
  if (drag.box && String(frame.size) !== String(previousSize)) {
    drag.cancel();
    showAnswer("The image size changed. Drag the box again.");
  }
}

function sendMessage(message) {
  const isOpen = socket.readyState === WebSocket.OPEN;
  if (isOpen) socket.send(JSON.stringify(message));
  return isOpen;
}

function sendCommand(message) {
  const name = message.do.toUpperCase();
  if (!sendMessage(message)) showAnswer(`${name} was not sent: there is no connection.`);
  else showAnswer(isConnected() ? "" : `${name} may not arrive: the connection has stalled.`);
}

function sendStop() {
  if (sendMessage({ do: "stop" })) stopMonitor.onSent();
  else stopMonitor.onFailed("Stop was not sent: there is no connection.");
  drag.cancel();
}

function sendTarget(box) {
  if (!isLive()) showAnswer("The video has stopped, so the target was not set.");
  else if (!box) showAnswer("Drag a box around the target.");
  else sendCommand({ do: "target", box, stamp: playback.displayedFrame.stamp });
}

function handleAnswer(answer) {
  if (answer.to === "stop") stopMonitor.onAnswer(answer);
  else showAnswer(answer.message);
}

function showAnswer(text) {
  setText("answer", text);
  if (text) getElement("details").scrollTop = 0;
  clearTimeout(answerTimer);
  answerTimer = setTimeout(() => setText("answer", ""), ANSWER_DISPLAY_MS);
}

function startDrag() {
  if (!isLive()) return null;
  playback.pause(1000 * latestUpdate.hold);
  return playback.displayedFrame.size;
}

function endDrag() {
  playback.resume();
  render();
}

function render() {
  const live = isLive(), mode = playback.advance(performance.now());
  setText("held", PLAYBACK_LABELS[mode]);
  getElement("held").hidden = !live || mode === "live";
  getElement("stage").classList.toggle("stopped", !live);
  getElement("cover").hidden = live;
  setText("cover", live ? "" : describeStoppedVideo());
  if (playback.displayedFrame) drawFrame(playback.displayedFrame, live, drag.box);
  statusPanel.render(isConnected() ? latestUpdate : null, live);
  // While catching up, frames are due more often than updates arrive.
  cancelAnimationFrame(animationFrame);
  if (mode === "delayed") animationFrame = requestAnimationFrame(render);
}

function describeStoppedVideo() {
  const title = playback.newestFrame ? `Video stopped ${Math.floor(getFrameAge() / 1000)} s ago` : "No video";
  if (!isConnected()) return `${title}\n${connectionFault}`;
  return latestUpdate.camera ? `${title}\nCheck the camera: ${latestUpdate.camera}` : title;
}

getElement("clear").onclick = () => sendCommand({ do: "clear" });
getElement("follow").onclick = () => sendCommand({ do: "follow", target_id: latestUpdate.tracker.target_id });
// On the press: a finger that slides, or a second finger, makes no click.
getElement("stop").onpointerdown = sendStop;
getElement("stop").onclick = ({ detail }) => detail === 0 && sendStop();
addEventListener("keydown", ({ key, repeat }) => key === "Escape" && !repeat && sendStop());

setInterval(render, RENDER_PERIOD_MS);
connect();
