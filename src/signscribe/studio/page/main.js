// Shows the view that the address names.

import { known, refresh, storeToken } from "./api.js";
import { $, alarm } from "./dom.js";
import live from "./live.js";
import record from "./record.js";
import review from "./review.js";
import train, { startTraining } from "./train.js";

const VIEWS = { start: {}, record, train, live, review };
let current = {};

async function route() {
  const [named, argument = ""] = location.hash.slice(1).split("/");
  const name = Object.hasOwn(VIEWS, named) ? named : known.corpus.rows.length ? "record" : "start";
  current.leave?.();
  alarm("");
  for (const other in VIEWS) $(`view-${other}`).hidden = other !== name;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  await (current = VIEWS[name]).enter?.(decodeURIComponent(argument));
}

addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  alarm(event.reason.message);
});
addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.add("dropping");
});
addEventListener("dragleave", () => document.body.classList.remove("dropping"));
addEventListener("drop", (event) => {
  const files = [...event.dataTransfer.files];
  document.body.classList.remove("dropping");
  if (!files.length) return;
  event.preventDefault();
  if (!current.drop) location.hash = "record";
  (current.drop ?? record.drop)(files);
});
$("alert-close").onclick = () => alarm("");
$("demo").onclick = () => startTraining(true);

storeToken();
refresh("workspace", "corpus", "models").then(() => {
  $("folder").textContent = known.workspace.folder;
  addEventListener("hashchange", route);
  return route();
});
