// The Live view: captions over the camera's picture.

import { known, refresh } from "./api.js";
import { Camera } from "./camera.js";
import { $, alarm, direction, h, swap, words, write } from "./dom.js";

const CAPTION_SIGNS = 7, CAPTION_SECONDS = 8, MOST_LINES = 2000;
let recent = [], shown = "";

function heard({ time, final, provisional }) {
  const said = $("said");
  for (const sign of final) {
    if (!recent.length || sign.start - recent.at(-1).end >= known.workspace.pause) said.append(h("p", { class: "words" }));
    said.lastChild.append(...words([sign.gloss], "final"));
    said.lastChild.dir = direction([...said.lastChild.children].slice(0, 20).map((span) => span.textContent));
    recent = [...recent.slice(-CAPTION_SIGNS), sign];
    if (said.childElementCount > MOST_LINES) said.firstChild.remove();
  }
  if (final.length) said.scrollTop = said.scrollHeight;
  const open = provisional.slice(-CAPTION_SIGNS).map((sign) => sign.gloss);
  const lately = recent.filter((sign) => time - sign.end < CAPTION_SECONDS).map((sign) => sign.gloss);
  const settled = lately.slice(Math.max(0, lately.length + open.length - CAPTION_SIGNS));
  if (shown === (shown = JSON.stringify([settled, open]))) return;
  $("captions").dir = direction(known.model.glosses); // One for all, so that a caption never turns round.
  $("captions").replaceChildren(...words(settled, "final"), ...words(open, "provisional"));
}

const camera = new Camera($("live-stage"), {
  heard,
  ended(message) {
    heard({ time: Infinity, final: [], provisional: [] });
    swap($("live-start"), $("live-stop"));
    if (message) alarm(message);
  },
});

async function start() {
  alarm("");
  recent = [];
  swap($("live-stop"), $("live-start"));
  await camera.start("stream", { model: known.model.name }).catch((error) => camera.ended(error.message));
}

$("live-start").onclick = start;
$("live-stop").onclick = () => {
  camera.stop();
  swap($("live-start"), $("live-stop"));
};
$("live-stop").hidden = true;
$("live-skeleton").onchange = ({ target }) => (camera.skeleton = target.checked);
$("view-live").querySelector(".models").addEventListener("change", $("live-stop").onclick);
addEventListener("known", () => {
  $("live-start").disabled = !known.model;
  write($("live-cover"), known.model ? "Press Start, then sign." : "There is no model yet. Record some signs, then train.");
});

export default { enter: () => refresh("models"), leave: $("live-stop").onclick };
