// Calls to the server, and what the views know of the workspace.

import { $, h } from "./dom.js";

export const GONE = "The studio does not answer. Start it again with “signscribe serve”, and open its new address in another tab.";
const CONVERSION_REQUIRED = 412;

// Unlike a cookie, local storage is private to this port. Reading it for each request lets an open tab
// continue after a restart, as soon as the new address has been opened in any tab.
const getToken = () => localStorage.getItem("token") ?? "";

/** Moves the token from the address bar to local storage. */
export function storeToken() {
  const token = new URLSearchParams(location.search).get("token");
  if (!token) return;
  localStorage.setItem("token", token);
  history.replaceState(null, "", location.pathname + location.hash);
}

/** The token goes in the query, since players and WebSockets cannot send a header. */
export function address(path, query = {}) {
  return `api/${path}?${new URLSearchParams(Object.entries({ ...query, token: getToken() }).filter(([, value]) => value))}`;
}

/** Returns the parsed JSON of the response, or a Blob for another type. An error has the HTTP `status`. */
export async function call(method, path, query, body) {
  const json = body && !(body instanceof Blob);
  const headers = json ? { "Content-Type": "application/json" } : {};
  let response, content;
  try {
    response = await fetch(address(path, query), { method, headers, body: json ? JSON.stringify(body) : body });
    content = await response.blob();
  } catch {
    throw new Error(GONE);
  }
  const answer = content.type === "application/json" && content.size ? JSON.parse(await content.text()) : content;
  if (response.ok) return answer;
  const message = answer.detail ?? `The studio failed (${await content.text()}). Its terminal may say why.`;
  throw Object.assign(new Error(message), { status: response.status });
}

/** `call`, for a change to corpus.csv or prompts.txt. Asks before the file's encoding is changed. */
export async function editTextFile(method, path, query, body) {
  try {
    return await call(method, path, query, body);
  } catch (error) {
    if (error.status !== CONVERSION_REQUIRED) throw error;
    if (!confirm(`${error.message}\n\nConvert the file to UTF-8 and save this change? The original is kept in the folder “removed”.`)) throw error;
    return call(method, path, { ...query, convert_to_utf8: true }, body);
  }
}

export const known = { workspace: null, corpus: null, videos: [], models: [], model: null };

/** Views listen for `known` on the window. */
export function learn(changes) {
  Object.assign(known, changes);
  dispatchEvent(new Event("known"));
}

export async function refresh(...names) {
  const answers = await Promise.all(names.map((name) => call("GET", name)));
  const fresh = Object.fromEntries(names.map((name, index) => [name, answers[index]]));
  if (fresh.models) {
    const usable = fresh.models.filter((model) => model.glosses.length);
    // A choice holds until there is a newer model.
    const choice = sessionStorage.getItem(`model instead of ${fresh.models[0]?.name}`);
    fresh.model = fresh.models.find((model) => model.name === choice) ?? usable[0] ?? null;
    offer(fresh.models, fresh.model);
  }
  learn(fresh);
}

function offer(models, chosen) {
  const menus = document.querySelectorAll("select.models");
  for (const menu of menus) {
    menu.replaceChildren(...models.map(({ name }) => h("option", { value: name }, name.replace(/^models\//, ""))));
    menu.value = chosen?.name;
    menu.parentElement.hidden = !models.length;
    menu.onchange = () => {
      for (const other of menus) other.value = menu.value;
      sessionStorage.setItem(`model instead of ${models[0].name}`, menu.value);
      learn({ model: models[menu.selectedIndex] });
    };
  }
}

/** Returns its name in the workspace. */
export async function upload(file, name = file.name) {
  const most = known.workspace.upload_bytes;
  if (file.size > most) throw new Error(`${name} is over ${most / 1e9} GB. Copy it into the workspace's folder instead.`);
  if (!file.size) throw new Error(`${name} is empty, or is a folder. Choose a video file.`);
  return (await call("POST", "videos", { name }, file)).video;
}

export function chooseFiles(take) {
  const input = Object.assign($("files"), { value: "", onchange: () => take([...input.files]) });
  input.click();
}
