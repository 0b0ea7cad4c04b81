// A stage that shows the camera, sends its pictures to the server, and draws what was tracked.

import { GONE, address } from "./api.js";
import { write } from "./dom.js";
import { advice, drawSkeleton } from "./skeleton.js";

const TROUBLE = {
  NotAllowedError: "The camera is blocked. Click the icon beside the page's address, allow the camera, and try again.",
  NotFoundError: "No camera was found. Plug one in and try again, or use video files.",
  NotReadableError: "The camera is busy. Close the other program that uses it, and try again.",
};
const INSECURE = "Browsers allow the camera only on localhost or HTTPS. Start the studio with --certificate, or use video files.";
// More pictures on their way would only wait at the server, and make the captions late.
const UNDER_WAY = 2;
const STEADY_MS = 700;

async function openCamera() {
  if (!navigator.mediaDevices) throw new Error(INSECURE);
  try {
    return await navigator.mediaDevices.getUserMedia({ video: { width: 1280, height: 720, frameRate: 30, facingMode: "user" } });
  } catch (error) {
    throw new Error(TROUBLE[error.name] ?? `The camera did not start (${error.message}). Check it, and try again.`);
  }
}

/** Null if the video has none at the moment, which can happen even in its frame callback. */
function pictureIn(video) {
  try {
    return new VideoFrame(video);
  } catch (error) {
    if (error.name === "InvalidStateError") return null;
    throw error;
  }
}

export class Camera {
  media = null;
  skeleton = true;
  #socket = null;
  #attempt = 0;

  /** `ended` gets a message, unless it was asked to stop. */
  constructor(stage, { heard = () => {}, ended }) {
    Object.assign(this, { stage, heard, ended });
    [this.video, this.canvas, this.hint] = ["video", "canvas", ".hint"].map((part) => stage.querySelector(part));
  }

  async start(path, query) {
    const attempt = ++this.#attempt, media = await openCamera();
    if (attempt !== this.#attempt) return media.getTracks().forEach((track) => track.stop());
    this.video.srcObject = this.media = media;
    this.video.play().catch(() => {}); // It fails only if the camera is stopped first.
    media.getTracks()[0].onended = () => this.stop("The camera stopped. Plug it in again, then turn it on.");
    this.stage.classList.add("on");
    write(this.hint, "Getting ready…");
    this.#connect(new URL(address(path, query), location.href.replace(/^http/, "ws")));
  }

  /** A stream that recognises is asked for its last glosses. */
  stop(message = "") {
    const socket = this.#socket;
    this.#attempt++;
    if (!this.media) return;
    if (socket.readyState === WebSocket.OPEN && socket.url.includes("/stream")) socket.send('{"finish": true}');
    else socket.close();
    this.media.getTracks().forEach((track) => track.stop());
    this.video.srcObject = this.media = this.#socket = null;
    this.stage.classList.remove("on");
    this.canvas.width = 0;
    write(this.hint, "");
    this.ended(message);
  }

  #connect(url) {
    const socket = (this.#socket = new WebSocket(url)), encoder = new Worker("encoder.js");
    const current = () => socket === this.#socket;
    let settings, origin, tick = -1, underWay = 0, lately = { text: "", since: 0 };

    const offer = (now, { captureTime = now }) => {
      if (!current()) return;
      this.video.requestVideoFrameCallback(offer);
      // The server measures the first frame of each 1/rate seconds, and would skip the others.
      const time = (captureTime - (origin ??= captureTime)) / 1000, due = Math.floor(time * settings.rate + 0.2);
      if (due <= tick || underWay >= UNDER_WAY) return;
      const picture = pictureIn(this.video);
      if (!picture) return;
      tick = due;
      underWay++;
      encoder.postMessage({ time, picture }, [picture]);
    };
    encoder.onmessage = ({ data }) => current() && socket.send(data);

    socket.onmessage = ({ data }) => {
      const answer = JSON.parse(data);
      if (answer.final) this.heard(answer);
      if (!current()) return;
      if (answer.detail) return this.stop(answer.detail);
      if (!settings) {
        settings = answer;
        return this.video.requestVideoFrameCallback(offer);
      }
      underWay--;
      const { videoWidth: width, videoHeight: height } = this.video;
      drawSkeleton(this.canvas, width, height, this.skeleton ? settings.limbs : [], answer.landmarks);
      const text = advice(answer.landmarks, width, height);
      if (text !== lately.text) lately = { text, since: performance.now() };
      if (!text || performance.now() - lately.since > STEADY_MS) write(this.hint, text);
    };
    socket.onclose = () => {
      encoder.terminate();
      if (current()) this.stop(GONE);
    };
  }
}
