// Turns camera frames into the stream's messages, away from the page's own thread.

const canvas = new OffscreenCanvas(1, 1);
const context = canvas.getContext("2d", { alpha: false, willReadFrequently: true });
let queue = Promise.resolve();

async function encode({ time, picture }) {
  const { displayWidth: width, displayHeight: height } = picture;
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  context.drawImage(picture, 0, 0);
  picture.close();
  const jpeg = await canvas.convertToBlob({ type: "image/jpeg", quality: 0.8 });
  const message = await new Blob([Float64Array.of(time), jpeg]).arrayBuffer();
  postMessage(message, [message]);
}

onmessage = ({ data }) => (queue = queue.then(() => encode(data)));
