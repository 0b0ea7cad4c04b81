// Makes elements. Text only ever becomes a text node, so no gloss or file name is read as markup.

export const $ = (id) => document.getElementById(id);

/** Functions become listeners, and the rest attributes. */
export function h(tag, attributes = {}, ...children) {
  const drawn = ["svg", "path", "polyline", "circle", "text"].includes(tag);
  const element = drawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}

/**
 * Replaces the children. Those that are children already stay attached, which keeps a field's caret and undo history.
 * Otherwise the focus goes to the control with the same `data-key`, or else to one nearby.
 */
export function fill(parent, children) {
  const controls = () => [...parent.querySelectorAll("[data-key]")];
  const focused = document.activeElement, place = controls().indexOf(focused);
  const newChildren = children.filter(Boolean);
  for (const child of new Set(parent.children).difference(new Set(newChildren))) child.remove();
  for (const [index, child] of newChildren.entries()) {
    if (parent.children[index] !== child) parent.insertBefore(child, parent.children[index] ?? null);
  }
  if (place < 0 || document.activeElement === focused) return;
  const now = controls(), same = now.find((one) => one.dataset.key === focused.dataset.key);
  (same ?? now[place] ?? now.at(-1))?.focus({ preventScroll: true });
}

export const isTextField = (element) => element.matches("textarea, input:not([type=checkbox])");

/** For work that ends later: by then the user may be typing elsewhere. */
export function focusUnlessTyping(element, options) {
  if (!isTextField(document.activeElement)) element?.focus(options);
}

/** Screen readers repeat a status each time that it is written. */
export function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export const words = (glosses, kind = "") => glosses.flatMap((gloss) => [h("span", { class: kind }, gloss), " "]);
const RIGHT_TO_LEFT = /[\p{sc=Arab}\p{sc=Hebr}\p{sc=Syrc}\p{sc=Thaa}\p{sc=Nkoo}\p{sc=Adlm}]/u;
/** That of most of them, since a sentence in any script may start with a gloss such as IX-1. */
export const direction = (glosses) => (2 * glosses.filter((gloss) => RIGHT_TO_LEFT.test(gloss)).length >= glosses.length ? "rtl" : "ltr");

export function writeWords(element, glosses, kind) {
  element.dir = direction(glosses);
  element.replaceChildren(...words(glosses, kind));
  return element;
}

export const isolated = (text) => `\u2068${text}\u2069`;
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export function alarm(message) {
  $("alert-text").textContent = message;
  $("alert").hidden = !message;
}

/** Shows one of two buttons, and hands the focus over. */
export function swap(shown, hidden) {
  const focused = document.activeElement === hidden;
  shown.hidden = false;
  hidden.hidden = true;
  if (focused) shown.focus();
}
