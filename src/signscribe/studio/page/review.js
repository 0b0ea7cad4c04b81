// The Review view: choosing a video, and having it read.

import { call, chooseFiles, known, refresh } from "./api.js";
import { $, alarm, fill, h, isolated, write } from "./dom.js";
import { draft, edit } from "./editor.js";
import { uploadAll } from "./examples.js";

const MOST_SHOWN = 100;
let visit = 0;

function show(editing, status = "") {
  [$("editor").hidden, $("picker").hidden] = [!editing, editing];
  write($("review-status"), status);
}

/** Only a click has a video read. A link to it, which any site could hold, changes nothing. */
export async function openVideo(video, again = false) {
  alarm("");
  const unread = again || (await call("GET", "review", { video }).then(() => false, (error) => error.status === 404));
  if (unread) await call("POST", "review", { video, model: known.model?.name });
  const hash = `#review/${encodeURIComponent(video)}`;
  if (location.hash === hash) await enter(video);
  else location.hash = hash;
}

async function enter(video) {
  const mine = ++visit, began = Date.now();
  if (draft && !draft.saved) {
    const lost = await draft.flush().then(() => false, () => true);
    if (lost && !confirm(`Your last changes to ${isolated(draft.video)} are not saved. Leave without them?`)) return show(true);
    draft.abandon();
  }
  show(false);
  await refresh("videos", "models");
  for (let review; video && mine === visit; ) {
    review = await call("GET", "review", { video }).catch((error) => {
      show(false);
      throw error;
    });
    if (mine !== visit) return;
    show(Boolean(review), review ? "" : `Reading ${isolated(video)}… ${Math.round((Date.now() - began) / 1000)} s. A long video takes a while.`);
    if (review) return edit(video, review);
  }
}

async function drop(files) {
  show(false);
  const [video] = await uploadAll(files, $("review-status"), "Choose one below.");
  if (video && files.length === 1) await openVideo(video);
}

function render() {
  const sought = $("video-filter").value.toLowerCase(), found = known.videos.filter((video) => video.toLowerCase().includes(sought));
  const item = (video) => h("li", {}, h("button", { class: "plain", "data-key": video, click: () => openVideo(video) }, h("bdi", {}, video)));
  const rest = found.length > MOST_SHOWN ? `${found.length - MOST_SHOWN} more. Use Find.` : !found.length && "No videos here.";
  fill($("videos"), [...found.slice(0, MOST_SHOWN).map(item), rest && h("li", { class: "quiet" }, rest)]);
}

$("review-choose").onclick = () => chooseFiles(drop);
$("video-filter").oninput = render;
$("read-again").onclick = async () => {
  if (!confirm(`Read it again with ${known.model?.name ?? "no model"}? These glosses move to the folder “removed”.`)) return;
  await draft.flush();
  await openVideo(draft.video, true);
};
addEventListener("known", render);

export default {
  enter,
  drop,
  leave() {
    visit++;
    $("player").pause();
  },
};
