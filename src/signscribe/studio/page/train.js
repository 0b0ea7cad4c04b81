// The Train view. The run lives in the server, so a reload finds it again.

import { GONE, call, known, refresh } from "./api.js";
import { $, alarm, counted, h, isolated, swap, write } from "./dom.js";
import { needs, shortage } from "./needs.js";
import { openVideo } from "./review.js";

const STATES = {
  none: "",
  unfinished: "The last training did not finish. Press Train to go on.",
  cancelled: "Cancelled. Press Train to go on.",
  done: "Done. The model is ready.",
};
const CURVES = [["ctc", "Learning: lower is better"], ["wer", "Mistakes in 100 test signs, as training went on"]];
let run = { state: "none", history: [], warnings: [] }, timer;

function curve(history, key, title, planned) {
  const points = history.filter((entry) => key in entry), top = Math.max(1, ...points.map((entry) => entry[key]));
  const steps = Math.max(planned, history.at(-1)?.step);
  const places = points.map((entry) => [40 + (270 * entry.step) / steps, 130 - (120 * entry[key]) / top]);
  const label = (x, y, text) => h("text", { x, y, "text-anchor": "end" }, text);
  const spoken = `${title}: ${points.map((entry) => entry[key].toFixed(1)).join(", ")}`;
  return points.length > 0 && h("figure", {},
    h("figcaption", { class: "quiet" }, title),
    h("svg", { viewBox: "0 0 320 152", role: "img", "aria-label": spoken },
      h("path", { d: "M40 10V130H310" }),
      label(34, 14, top.toFixed(top < 10 ? 1 : 0)), label(34, 134, "0"), label(314, 148, `step ${steps}`),
      h("polyline", { points: places.join(" ") }),
      places.map(([cx, cy]) => h("circle", { cx, cy, r: 3.5 }))));
}

function timeLeft(seconds) {
  if (seconds === null) return "";
  return `About ${seconds < 55 ? counted(Math.ceil((seconds + 1) / 5) * 5, "second") : counted(Math.round(seconds / 60), "minute")} left. `;
}

function render() {
  if (!known.corpus) return;
  const need = needs(known.corpus), running = run.state === "running", { model } = known;
  const data = `${counted(need.examples, "example")} of ${counted(need.signs, "sign")}.`;
  write($("train-data"), run.demo && running ? "The demo: a cartoon signer." : need.examples ? data : "You have no examples yet. Record some first.");
  const faults = known.corpus.problems.length && "corpus.csv has faults. Record shows them.";
  write($("train-needs"), running ? "" : faults || (need.short.length ? shortage(need.short) : ""));
  swap(...(running ? [$("train-cancel"), $("train")] : [$("train"), $("train-cancel")]));
  $("train").disabled = !need.examples;

  const bar = $("train-progress");
  bar.hidden = !running;
  if (run.total && run.done < run.total) bar.value = run.done / run.total;
  else bar.removeAttribute("value");
  const stage = run.stage === "Training" && run.done === run.total ? "Saving the model" : run.stage;
  write($("train-status"), running ? `${run.cancelling ? "Cancelling" : stage}…` : (STATES[run.state] ?? run.error));
  $("train-status").className = `status ${{ failed: "bad", done: "good" }[run.state] ?? ""}`;
  write($("train-left"), running ? `${timeLeft(run.seconds_left)}You can leave this page.` : "");
  $("train-warnings").replaceChildren(...run.warnings.slice(0, 20).map((warning) => h("li", {}, warning)));

  const history = ["running", "cancelled", "failed"].includes(run.state) ? run.history : (model?.history ?? []);
  const planned = run.stage === "Training" && running ? run.total : 0;
  $("curves").replaceChildren(...CURVES.map((one) => curve(history, ...one, planned)).filter(Boolean));
  const failureNote = model && run.state === "failed" ? "The last training gave no model. This is an earlier one.\n" : "";
  $("verdict").replaceChildren(...(failureNote + (model?.verdict ?? "There is no model yet.")).split("\n").map((line) => h("p", {}, line)));
  const some = model?.glosses.slice(0, 30).map(isolated).join(", ");
  write($("knows"), some ? `It knows ${counted(model.glosses.length, "sign")}: ${some}${model.glosses.length > 30 ? "…" : "."}` : "");
  $("train-next").hidden = !some;
}

async function update(method, query) {
  clearTimeout(timer);
  try {
    const before = run.state, now = await call(method, "training", query);
    if (before === "running" && now.state === "done") await refresh("models");
    if ($("alert-text").textContent === GONE) alarm("");
    run = now;
  } finally {
    clearTimeout(timer);
    if (run.state === "running") timer = setTimeout(() => update("GET"), 500);
    render();
  }
}

export async function startTraining(demo) {
  alarm("");
  location.hash = "train";
  await update("POST", { demo });
}

$("train").onclick = () => startTraining(false);
$("train-cancel").onclick = () => update("DELETE");
$("train-review").onclick = () => (run.video && run.model === known.model.name ? openVideo(run.video) : (location.hash = "review"));
addEventListener("known", render);

export default { enter: () => Promise.all([refresh("corpus", "models"), update("GET")]) };
