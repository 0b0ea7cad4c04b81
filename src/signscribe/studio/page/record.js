// The Record view: prompts, the countdown, and filming.

import { editTextFile, known, learn, refresh, upload } from "./api.js";
import { Camera } from "./camera.js";
import { $, alarm, counted, fill, focusUnlessTyping, h, isolated, write, writeWords } from "./dom.js";
import { addExample, discardTake, takeFiles } from "./examples.js";
import { needs, shortage } from "./needs.js";

const COUNT_MS = 800, MOST_SHOWN = 300;
const stage = $("record-stage");
const pending = [];
/** The last take, after the attempts that it replaces. `video` is null unless the take is in the workspace. */
let lastTakes = [];
let chosen = null, session = null, saving = Promise.resolve();

const camera = new Camera(stage, {
  ended(message) {
    session?.abort();
    if (message) alarm(message);
  },
});

function pause(milliseconds, signal) {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    setTimeout(resolve, milliseconds);
    signal.onabort = () => reject(signal.reason);
  });
}

/** The camera's own picture is filmed, so it is not mirrored. */
async function film(text, signal) {
  for (const number of [3, 2, 1]) {
    write($("count"), String(number));
    await pause(COUNT_MS, signal);
  }
  const duration = (1500 + 1500 * text.split(" ").length) * $("pace").value;
  const recorder = new MediaRecorder(camera.media, { videoBitsPerSecond: 6e6 });
  const filmed = new Promise((resolve) => (recorder.ondataavailable = ({ data }) => resolve(data)));
  const fuse = $("fuse").animate({ scale: ["1 1", "0 1"] }, duration);
  recorder.start();
  write($("count"), "");
  stage.classList.add("filming");
  try {
    await pause(duration, signal);
  } finally {
    recorder.stop();
    fuse.cancel();
    stage.classList.remove("filming");
  }
  return filmed;
}

/**
 * Saves a take while the next is counted down.
 * `earlierTakes` are all the attempts that it replaces. They are discarded only once it is an example itself.
 */
function save(text, blob, earlierTakes) {
  const signer = $("signer").value, take = { text, video: null };
  lastTakes = [...earlierTakes, take];
  pending.push(text);
  write($("record-status"), `Saving ${isolated(text)}…`);
  saving = saving.then(async () => {
    try {
      const suffix = blob.type.includes("mp4") ? "mp4" : "webm";
      const video = await upload(blob, `${text.replace(/[\\/:]/g, "_")}.${suffix}`);
      // The name is free again if an earlier take's video was removed by hand.
      for (const earlier of earlierTakes) if (earlier.video === video) earlier.video = null;
      take.video = video;
      known.corpus = await addExample(take.video, text, signer);
    } catch (error) {
      session?.abort();
      write($("record-status"), `${isolated(text)} was not added.`);
      return alarm(error.message);
    } finally {
      pending.shift();
      await refresh("videos").catch(() => render());
    }
    for (const earlier of earlierTakes.filter(({ video }) => known.videos.includes(video))) {
      await discardTake(earlier).then(() => (earlier.video = null), (error) => alarm(error.message));
    }
    write($("record-status"), `Saved ${isolated(text)}.`);
  });
}

/** `next` gives each text to record, and then nothing. */
async function record(next, earlierTakes = []) {
  const { signal } = (session = new AbortController());
  alarm("");
  const pressed = document.activeElement;
  render();
  $("record-stop").focus({ preventScroll: true });
  stage.scrollIntoView({ block: "nearest" });
  try {
    if (!camera.media) await camera.start("track");
    for (let text; (text = next()); ) {
      chosen = text;
      render();
      save(text, await film(text, signal), earlierTakes);
    }
  } catch (error) {
    if (!signal.aborted) alarm(error.message);
  }
  const stayed = document.activeElement === $("record-stop");
  session = null;
  write($("count"), "");
  render();
  if (stayed) (pressed.disabled ? $("record-one") : pressed).focus({ preventScroll: true });
}

function once(text) {
  const texts = [text];
  return () => texts.pop();
}

/** In rounds, so that a sign's takes differ a little. */
function neediest() {
  const { missing } = needs(known.corpus, pending);
  return known.corpus.prompts.reduce((best, text) => (missing(text) > (best ? missing(best) : 0) ? text : best), null);
}

/** `changes` has `add` or `remove`. The whole list is never sent, since another tab may have changed it. */
async function updatePrompts(changes) {
  learn({ corpus: await editTextFile("PATCH", "corpus/prompts", {}, changes) });
}

function promptItem(text, { takes, missing }) {
  const choose = () => {
    chosen = text;
    render();
  };
  const remove = () => updatePrompts({ remove: [text] });
  return h("li", {},
    writeWords(h("button", { class: "plain words", "data-key": `choose ${text}`, "aria-pressed": text === chosen, click: choose }), text.split(" ")),
    missing(text) ? h("span", { class: "doubt" }, `${missing(text)} more`) : h("span", { class: "good" }, `✓ ${takes(text) || ""}`),
    h("button", { class: "plain", "data-key": `drop ${text}`, "aria-label": `Take ${text} off the list`, click: remove }, "×"));
}

function render() {
  if (!known.corpus) return;
  const { prompts } = known.corpus, need = needs(known.corpus);
  if (!session && !prompts.includes(chosen)) chosen = neediest() ?? prompts[0] ?? null;
  const first = Math.max(0, prompts.indexOf(chosen) - MOST_SHOWN / 2);
  fill($("prompts"), prompts.slice(first, first + MOST_SHOWN).map((text) => promptItem(text, need)));
  writeWords($("cue"), chosen?.split(" ") ?? []);
  if (need.short.length) write($("needs"), shortage(need.short));
  else if (need.signs) $("needs").replaceChildren(`${counted(need.signs, "sign")} ready. `, h("a", { href: "#train" }, "Now train."));
  else write($("needs"), "");
  $("record-all").disabled = session || !neediest();
  $("record-one").disabled = session || !chosen;
  $("retake").disabled = session || !lastTakes.length;
  $("record-stop").disabled = !session;
}

$("record-camera").onclick = async () => {
  alarm("");
  await camera.start("track");
  focusUnlessTyping($("record-one").disabled ? $("prompt-text") : $("record-one"), { preventScroll: true });
};
$("record-all").onclick = () => record(neediest);
$("record-one").onclick = () => record(once(chosen));
$("retake").onclick = () => record(once(lastTakes[0].text), lastTakes);
$("record-stop").onclick = () => session.abort();
$("prompt-form").onsubmit = async (event) => {
  event.preventDefault();
  const field = $("prompt-text"), submittedText = field.value;
  await updatePrompts({ add: submittedText.split("\n") });
  // Whatever was typed during the request stays.
  if (field.value.startsWith(submittedText)) field.setRangeText("", 0, submittedText.length);
};
$("signer").value = localStorage.getItem("signer") ?? "";
$("signer").oninput = () => localStorage.setItem("signer", $("signer").value);
addEventListener("keydown", ({ key }) => key === "Escape" && session?.abort());
addEventListener("beforeunload", (event) => pending.length && event.preventDefault());
addEventListener("known", render);
document.addEventListener("visibilitychange", () => document.hidden && camera.stop());

export default {
  enter: () => refresh("corpus", "videos"),
  leave: () => camera.stop(),
  drop: takeFiles,
};
