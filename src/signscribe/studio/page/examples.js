// The Record view's lists: examples, videos that have no glosses yet, and faulty rows.

import { address, call, chooseFiles, editTextFile, known, learn, refresh, upload } from "./api.js";
import { $, alarm, counted, fill, focusUnlessTyping, h, isolated, write, writeWords } from "./dom.js";

const PAGE = 30;
/** By video. They are reused, so that rendering does not disturb what is being typed. */
const unlabelledItems = new Map();
let shown = PAGE;

export const addExample = (video, glosses, signer, more = {}) =>
  editTextFile("POST", "corpus/examples", {}, { video, glosses, signer, ...more });

async function removeRow(row) {
  try {
    known.corpus = await editTextFile("DELETE", "corpus/examples", { row, revision: known.corpus.revision });
  } catch (error) {
    await refresh("corpus");
    throw error;
  }
}

/** Moves a video and its review to the directory `removed`. The server refuses if an example uses it. */
async function removeVideo(video) {
  await call("DELETE", "videos", { video });
  await refresh("videos");
}

/** Removes the example and the video of a take that was recorded again, unless it has been relabelled since. */
export async function discardTake({ video, text }) {
  await refresh("corpus");
  const rows = known.corpus.rows.filter((row) => row.video === video);
  if (rows.length > 1 || rows.some((row) => row.glosses.join(" ") !== text)) return;
  if (rows.length) await removeRow(rows[0].row);
  await removeVideo(video);
}

async function removeExample({ row, glosses }) {
  if (!confirm(`Remove the example ${isolated(glosses.join(" "))}? Its video and any corrections stay.`)) return;
  await removeRow(row);
  learn({});
  if (document.activeElement === document.body) $("record-choose").focus();
}

/** Returns the names of those that were saved. `next` says what to do with them. */
export async function uploadAll(files, status, next) {
  const saved = [], failures = [];
  alarm("");
  for (const [index, file] of files.entries()) {
    write(status, `Saving video ${index + 1} of ${files.length}…`);
    await upload(file).then((video) => saved.push(video), (error) => failures.push(error.message));
  }
  write(status, saved.length ? `Saved ${counted(saved.length, "video")}. ${next}` : "");
  alarm(failures.join("\n"));
  await refresh("videos");
  return saved;
}

export async function takeFiles(files) {
  const saved = await uploadAll(files, $("record-status"), "Type the glosses below.");
  if (saved.length) focusUnlessTyping($("unlabelled").querySelector("input"));
}

function watch(video, start = 0, end = null) {
  const viewer = $("viewer"), player = viewer.querySelector("video");
  viewer.querySelector("bdi").textContent = video;
  player.src = `${address("videos/play", { video })}#t=${start}${end ? `,${end}` : ""}`;
  player.onerror = () => (viewer.querySelector("bdi").textContent = `${video} cannot be played here.`);
  viewer.onclose = () => player.pause();
  viewer.showModal();
}

const button = (title, key, click) => h("button", { type: "button", "data-key": `${title} ${key}`, click }, title);

function createUnlabelledItem(video) {
  const stem = video.split("/").at(-1).replace(/([-_ ]\d+)?\.\w+$/, "");
  const value = known.corpus.prompts.includes(stem) ? stem : "";
  const input = h("input", {
    value, dir: "auto", required: "", placeholder: "Its glosses", "aria-label": `Glosses of ${video}`,
    "data-key": `glosses ${video}`,
  });
  const submit = async (event) => {
    event.preventDefault();
    alarm("");
    const adding = Object.assign(event.target.querySelector("button"), { disabled: true });
    const corpus = await addExample(video, input.value, $("signer").value).finally(() => (adding.disabled = false));
    learn({ corpus });
  };
  const remove = () => confirm(`Move ${isolated(video)} and any corrections of it to the folder “removed”?`) && removeVideo(video);
  return h("li", {},
    h("bdi", {}, video.replace("videos/", "")),
    h("form", { submit }, input, h("button", { class: "primary" }, "Add")),
    button("Play", video, () => watch(video)),
    button("Remove", video, remove));
}

function getUnlabelledItem(video) {
  if (!unlabelledItems.has(video)) unlabelledItems.set(video, createUnlabelledItem(video));
  return unlabelledItems.get(video);
}

function exampleItem(example) {
  const { video, start, end, signer, split } = example, key = `${video} ${start}`;
  const about = [signer, split !== "train" && split, video.replace(/^videos\//, ""), end && `${start}–${end} s`];
  return h("li", {},
    writeWords(h("span", { class: "words final" }), example.glosses),
    h("span", { class: "quiet" }, about.filter(Boolean).map(isolated).join(" · ")),
    button("Play", key, () => watch(video, start, end)),
    button("Remove", key, () => removeExample(example)));
}

function problemItem({ row, message }) {
  const remove = () => confirm(`Move row ${row} to the folder “removed”?`) && removeRow(row).then(() => learn({}));
  return h("li", {},
    h("span", { class: "bad" }, row ? `Mend row ${row} of corpus.csv, or remove it: ${message}` : message),
    row > 0 && button("Remove", row, remove));
}

function paged(items, make) {
  const more = () => {
    shown *= 3;
    render();
  };
  const rest = items.length - shown;
  return [...items.slice(0, shown).map(make), rest > 0 && h("li", {}, h("span", { class: "quiet" }, `${rest} more`), button("Show more", "", more))];
}

function render() {
  if (!known.corpus) return;
  const { rows, problems, warnings } = known.corpus, used = new Set([...rows, ...problems].map((row) => row.video));
  const unlabelled = known.videos.filter((video) => video.startsWith("videos/") && !used.has(video));
  for (const video of new Set(unlabelledItems.keys()).difference(new Set(unlabelled))) unlabelledItems.delete(video);
  const warningItems = warnings.map((warning) => h("li", {}, h("span", { class: "doubt" }, warning)));
  fill($("problems"), [...warningItems, ...paged(problems, problemItem)]);
  fill($("unlabelled"), paged(unlabelled, getUnlabelledItem));
  fill($("takes"), paged(rows.toReversed(), exampleItem));
}

$("record-choose").onclick = () => chooseFiles(takeFiles);
addEventListener("known", render);
