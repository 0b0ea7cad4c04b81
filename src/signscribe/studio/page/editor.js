// Corrects one video's glosses, in step with its player.

import { address, call, known, learn } from "./api.js";
import { $, alarm, fill, h, isTextField, write, writeWords } from "./dom.js";
import { Draft } from "./draft.js";
import { UNNAMED, doubtful, indexAt, inserted, moved, renamed, sentenceAround } from "./edits.js";
import { addExample } from "./examples.js";
import { Timeline } from "./timeline.js";

const NUDGE = 0.04;
/** Signing next to a sentence may have no gloss, so an example includes little beyond its own glosses. */
const EXAMPLE_MARGIN_SECONDS = 0.25;
const player = $("player");
export let draft = null;
let shown = {}, justInserted = null, lastSeekTime = 0;

const timeline = new Timeline({ select, seek: seekAndSelect, drag: moveEdge });

/** Keeps the selection. */
function seek(time) {
  player.currentTime = Math.min(Math.max(time, 0), draft.seconds);
  lastSeekTime = player.currentTime;
  follow();
}

function seekAndSelect(time) {
  seek(time);
  followAndSelect();
}

function followAndSelect() {
  commitTypedGloss();
  follow();
  selectAtPlayhead();
}

/** Selects the gloss at the playhead. Between glosses, the selection stays only if it is in view. */
function selectAtPlayhead() {
  const time = player.currentTime, index = indexAt(draft.signs, time);
  const fallbackIndex = draft.sign && timeline.isInView(draft.sign) ? draft.selected : -1;
  const selected = draft.signs[index]?.start <= time ? index : fallbackIndex;
  if (selected === draft.selected) return;
  draft.selected = selected;
  write($("added"), "");
  render();
}

/** `step` is -1 or 1. With no selection, it counts from the playhead. */
function selectNeighbor(step) {
  const nextIndex = indexAt(draft.signs, player.currentTime);
  select(draft.sign ? draft.selected + step : nextIndex + Math.min(step, 0));
}

function select(index) {
  if (!draft.signs[index]) return;
  draft.selected = index;
  seek(draft.sign.start + 0.001);
  // The player clamps a time past its duration, so following it may not show the gloss.
  if (!timeline.isInView(draft.sign)) timeline.point(draft.sign.start, true);
  write($("added"), "");
  render();
}

/** Returns a key's action that, if the selected gloss has been scrolled out of view, only scrolls back to it. */
const requireVisibleSelection = (action) => () => (draft.sign && !timeline.isInView(draft.sign) ? select(draft.selected) : action());

function follow() {
  const time = player.currentTime, index = indexAt(draft.signs, time), showing = draft.signs[index]?.start <= time;
  timeline.point(time, true);
  write($("player-caption"), showing ? draft.signs[index].gloss : "");
}

function moveEdge(edge, time, continues) {
  if (!draft.sign) return;
  player.pause();
  draft.change(moved(draft.signs, draft.selected, edge, time, draft.seconds), draft.selected, continues);
  seek(draft.sign[edge]);
  render();
}

function rename(text) {
  const glosses = text?.normalize().split(/[\s\p{Cc}]+/u).filter(Boolean) ?? [];
  if (!(draft.sign && glosses.length) || (draft.sign.checked && text === draft.sign.gloss)) return;
  draft.change(renamed(draft.signs, draft.selected, glosses));
  follow();
}

function commitTypedGloss() {
  if (halfTyped()) rename($("gloss").value);
}

function type() {
  player.pause();
  $("gloss").focus();
  $("gloss").select();
}

function nextDoubt() {
  const { signs, selected } = draft, later = signs.findIndex((sign, index) => index > selected && doubtful(sign));
  player.pause();
  select(later < 0 ? signs.findIndex(doubtful) : later);
}

function insert() {
  draft.change(...inserted(draft.signs, player.currentTime, draft.seconds));
  justInserted = draft.signs;
  type();
}

function remove() {
  if (!draft.sign) return;
  draft.change(draft.signs.toSpliced(draft.selected, 1));
  follow();
  selectAtPlayhead();
}

function travel(step) {
  draft[step]();
  select(draft.selected);
}

const sentence = () => (draft.sign ? sentenceAround(draft.signs, draft.selected, known.workspace.pause) : []);

async function addSentence() {
  const signs = sentence(), { video, seconds } = draft;
  if (signs.some((sign) => sign.gloss === UNNAMED)) throw new Error("A new gloss has no name yet. Type it first.");
  const start = Math.max(0, signs[0].start - EXAMPLE_MARGIN_SECONDS), end = Math.min(seconds, signs.at(-1).end + EXAMPLE_MARGIN_SECONDS);
  alarm("");
  const glosses = signs.map((sign) => sign.gloss).join(" ");
  const add = async (replace, done) => {
    write($("added"), "Adding…");
    const adding = addExample(video, glosses, $("review-signer").value, { start, end, replace });
    learn({ corpus: await adding.finally(() => write($("added"), "")) });
    write($("added"), done);
  };
  await add(false, `Added ${start.toFixed(1)}–${end.toFixed(1)} s. Train again to learn from it.`).catch((error) => {
    if (error.status !== 428) throw error;
    return confirm(`${error.message}\n\nReplace them with “${glosses}”?`) && add(true, "Replaced.");
  });
}

const halfTyped = () => $("gloss").value !== (draft.sign?.gloss ?? "");

function renderSaved() {
  const { saved, trouble } = draft, unsaved = trouble ? `Not saved. ${trouble.message}` : "Saving…";
  write($("saved"), !saved ? unsaved : halfTyped() ? "Press Enter to save" : "✓ Saved");
  $("saved").className = !saved && trouble ? "bad" : saved && !halfTyped() ? "good" : "quiet";
  $("insist").hidden = saved || trouble?.status !== 409;
}

function render() {
  const doubts = draft.signs.filter(doubtful).length;
  write($("next-doubt"), doubts ? `Next doubtful (${doubts})` : "None doubtful");
  [$("undo").disabled, $("redo").disabled, $("sign").disabled] = [!draft.canUndo, !draft.canRedo, !draft.sign];
  timeline.draw();
  // Saving alone must not disturb what is being typed.
  if (shown.signs !== draft.signs || shown.selected !== draft.selected) renderSign();
  renderSaved();
}

function renderSign() {
  const { sign, signs, selected } = draft;
  shown = { signs, selected };
  const sure = `${Math.min(99, Math.round(sign?.confidence * 100))}% sure.`;
  const empty = draft.model ? "No signs were found. You can add them." : "There is no model yet. You can add glosses yourself.";
  const unselected = signs.length ? "No gloss is selected." : empty;
  write($("sign-state"), !sign ? unselected : sign.checked ? "✓ Checked by you." : doubtful(sign) ? `? Doubtful: ${sure}` : sure);
  $("sign-state").className = `status ${sign?.checked ? "good" : sign && doubtful(sign) ? "doubt" : ""}`;
  [$("gloss").value, $("sign-start").value, $("sign-end").value] = [sign?.gloss ?? "", sign?.start ?? "", sign?.end ?? ""];
  const others = (sign?.alternatives ?? []).map((gloss, n) =>
    h("button", { "data-key": n, click: () => rename(gloss) }, h("kbd", {}, n + 1), " ", h("bdi", {}, gloss)));
  fill($("alternatives"), others);
  writeWords($("sentence"), sentence().slice(0, 100).map((one) => one.gloss));
}

export function edit(video, review) {
  const opened = (draft = new Draft(video, review, () => draft === opened && render()));
  $("video-name").textContent = video.split("/").at(-1);
  const glosses = new Set([...(known.model?.glosses ?? []), ...review.signs.map((sign) => sign.gloss)]);
  $("vocabulary").replaceChildren(...[...glosses].map((value) => h("option", { value })));
  $("review-signer").value = "";
  player.src = address("videos/play", { video });
  write($("added"), "");
  write($("player-caption"), "");
  lastSeekTime = 0;
  timeline.show(draft);
  selectAtPlayhead();
  render();
  $("timeline").focus({ preventScroll: true });
}

const nudge = (edge, by) => requireVisibleSelection(() => moveEdge(edge, draft.sign?.[edge] + by));
const KEYS = {
  ArrowLeft: () => selectNeighbor(-1),
  ArrowRight: () => selectNeighbor(1),
  Home: () => select(0),
  End: () => select(draft.signs.length - 1),
  " ": () => (player.paused ? player.play().catch(() => {}) : player.pause()),
  Enter: () => {
    if (draft.sign && !timeline.isInView(draft.sign)) select(draft.selected);
    type();
  },
  Delete: requireVisibleSelection(remove),
  Backspace: requireVisibleSelection(remove),
  a: nudge("start", -NUDGE),
  s: nudge("start", NUDGE),
  k: nudge("end", -NUDGE),
  l: nudge("end", NUDGE),
  c: requireVisibleSelection(() => rename(draft.sign?.gloss)),
  d: nextDoubt,
  n: insert,
  ",": () => seekAndSelect(player.currentTime - NUDGE),
  ".": () => seekAndSelect(player.currentTime + NUDGE),
  "-": () => timeline.zoom(1 / 1.6),
  "+": () => timeline.zoom(1.6),
  ...Object.fromEntries([1, 2, 3].map((n) => [n, requireVisibleSelection(() => rename(draft.sign?.alternatives[n - 1]))])),
};

/** On a keyboard for another script, a letter's key is found by its place. */
function keyOf({ key, code }) {
  if (/^[ -~]$/.test(key)) return key.toLowerCase();
  return /^(?:Key|Digit)(.)$/.exec(code)?.[1].toLowerCase() ?? { Comma: ",", Period: "." }[code] ?? key;
}

$("timeline").onkeydown = (event) => {
  const action = !(event.ctrlKey || event.metaKey || event.altKey) && KEYS[keyOf(event)];
  if (!action) return;
  event.preventDefault();
  action();
};
addEventListener("keydown", (event) => {
  const key = keyOf(event), ours = $("editor").checkVisibility() && !isTextField(event.target);
  if (!(ours && (event.ctrlKey || event.metaKey) && ["z", "y"].includes(key))) return;
  event.preventDefault();
  travel(key === "y" || event.shiftKey ? "redo" : "undo");
});
$("gloss-form").onsubmit = (event) => {
  event.preventDefault();
  rename($("gloss").value);
  $("timeline").focus({ preventScroll: true });
};
// Playback would select other glosses while this one's fields are being edited.
$("sign").addEventListener("focusin", ({ target }) => isTextField(target) && player.pause());
$("gloss").oninput = renderSaved;
$("gloss").onblur = ({ target }) => {
  commitTypedGloss();
  target.value = draft.sign?.gloss ?? "";
  renderSaved();
};
$("gloss").onkeydown = ({ key, target, isComposing }) => {
  if (key !== "Escape" || isComposing) return;
  target.value = draft.sign.gloss;
  if (draft.signs === justInserted) travel("undo");
  $("timeline").focus({ preventScroll: true });
};
for (const edge of ["start", "end"]) {
  $(`sign-${edge}`).onchange = ({ target }) => {
    moveEdge(edge, target.valueAsNumber);
    target.value = draft.sign[edge];
  };
}
const CLICKS = {
  "next-doubt": nextDoubt, "sign-new": insert, "sign-delete": remove, "add-sentence": addSentence, insist: () => draft.insist(),
  undo: () => travel("undo"), redo: () => travel("redo"), "zoom-out": KEYS["-"], "zoom-in": KEYS["+"],
};
for (const [id, action] of Object.entries(CLICKS)) $(id).onclick = () => action();
$("timeline").ondblclick = () => draft.sign && type();
$("exports").onclick = async ({ target: { dataset: { format } } }) => {
  if (!format) return;
  await draft.flush();
  // A download from the route itself would put its address, with the token, in the saved file's metadata.
  const href = URL.createObjectURL(await call("GET", "review/export", { video: draft.video, format }));
  h("a", { href, download: draft.video.split("/").at(-1).replace(/\w+$/, format) }).click();
  URL.revokeObjectURL(href);
};
player.onseeking = () => {
  if (Math.abs(player.currentTime - lastSeekTime) < 1e-4) return; // `seek` has handled its own already.
  lastSeekTime = NaN;
  followAndSelect();
};
player.onerror = () => alarm("This browser cannot play the video. Try another browser, or reload the page.");
player.onplay = function tick() {
  if (player.paused) return;
  lastSeekTime = NaN;
  followAndSelect();
  requestAnimationFrame(tick);
};
addEventListener("beforeunload", (event) => draft && (!draft.saved || halfTyped()) && event.preventDefault());
