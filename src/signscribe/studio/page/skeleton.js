// What the tracker sees, and what to do if that is too little.

const COLOURS = ["#ffffff", "#ffdc5a", "#5ac8ff", "#ff823c"];
const NOSE = 0, LEFT_SHOULDER = 11, RIGHT_SHOULDER = 12;

export function drawSkeleton(canvas, width, height, limbs, landmarks) {
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const context = canvas.getContext("2d");
  context.clearRect(0, 0, width, height);
  Object.assign(context, { lineWidth: Math.min(width, height) / 180, lineCap: "round" });
  limbs.forEach((part, index) => {
    context.beginPath();
    for (const [from, to] of part.map((limb) => limb.map((point) => landmarks[point]))) {
      if (!(from && to)) continue;
      context.moveTo(...from);
      context.lineTo(...to);
    }
    context.strokeStyle = COLOURS[index];
    context.stroke();
  });
}

export function advice(landmarks, width, height) {
  const [nose, left, right] = [NOSE, LEFT_SHOULDER, RIGHT_SHOULDER].map((point) => landmarks[point]);
  if (!nose) return "No face is seen. Face the camera, in good light.";
  if (!(left && right)) return "Move back, so that both shoulders are seen.";
  const across = Math.abs(left[0] - right[0]), [x, y] = [0, 1].map((axis) => (left[axis] + right[axis]) / 2);
  if (height - y < 0.5 * across) return "Move back, so that your chest is seen.";
  if (across < 0.12 * Math.min(width, height)) return "Come closer.";
  if (Math.abs(x / width - 0.5) > 0.25) return "Move to the middle.";
  return "";
}
