// Signs along a time axis. Only those in view are elements, so any number of them scrolls smoothly.

import { $, fill, h } from "./dom.js";
import { doubtful, indexAt } from "./edits.js";

// Pixels a second. Browsers cannot lay out an element much wider than WIDEST.
const SCALES = [12, 1200], WIDEST = 16e6, MARGIN = 200;
const TICKS = [0.1, 0.2, 0.5, 1, 2, 5, 10];

function placed(element, left, width) {
  Object.assign(element.style, { left: `${left}px` }, width && { width: `${width}px` });
  return element;
}

function clock(seconds, step) {
  const rest = (seconds % 60).toFixed(step < 1 ? 1 : 0);
  return `${Math.floor(seconds / 60)}:${rest < 10 ? "0" : ""}${rest}`;
}

export class Timeline {
  #box = $("timeline");
  #draft = null;
  #scale = 150;
  #time = 0;
  #drawn = [0, 0];
  #isPointerDown = false;

  /** `drag` is called with an edge, its new time, and whether it has moved before. */
  constructor({ select, seek, drag }) {
    const track = $("track"), timeOf = (event) => (event.clientX - track.getBoundingClientRect().left) / this.#scale;
    const outgrown = () => this.#box.scrollLeft < this.#drawn[0] || this.#box.scrollLeft + this.#box.clientWidth > this.#drawn[1];
    this.#box.onscroll = () => outgrown() && this.draw();
    new ResizeObserver(() => this.draw()).observe(this.#box);
    track.onpointerdown = (down) => {
      const block = down.target.closest(".block"), { edge } = down.target.dataset;
      if (down.button) return;
      down.preventDefault();
      this.#box.focus({ preventScroll: true });
      track.setPointerCapture(down.pointerId);
      this.#isPointerDown = true;
      if (block) select(Number(block.dataset.index));
      else seek(timeOf(down));
      const offset = edge && this.#draft.sign[edge] - timeOf(down), before = this.#draft.signs;
      track.onpointermove = (move) => {
        if (edge) drag(edge, timeOf(move) + offset, this.#draft.signs !== before);
        else if (!block) seek(timeOf(move));
      };
    };
    track.onpointerup = track.onpointercancel = () => {
      track.onpointermove = null;
      this.#isPointerDown = false;
    };
  }

  show(draft) {
    this.#draft = draft;
    this.#box.scrollLeft = this.#time = 0;
    this.#scale = Math.max(150, this.#box.clientWidth / draft.seconds);
    this.zoom(1);
  }

  zoom(factor) {
    const { seconds } = this.#draft, left = Math.min(Math.max(this.#time * this.#scale - this.#box.scrollLeft, 0), this.#box.clientWidth);
    this.#scale = Math.min(Math.max(this.#scale * factor, SCALES[0]), SCALES[1], WIDEST / seconds);
    $("track").style.width = `${Math.floor(seconds * this.#scale)}px`;
    this.#box.scrollLeft = this.#time * this.#scale - left;
    this.point(this.#time, false);
    this.draw();
  }

  isInView({ start, end }) {
    const { scrollLeft, clientWidth } = this.#box;
    return end * this.#scale > scrollLeft && start * this.#scale < scrollLeft + clientWidth;
  }

  /** Moves the playhead. With `follow`, scrolls to keep it in view, but never during a drag, whose time would jump. */
  point(time, follow) {
    const box = this.#box, x = (this.#time = time) * this.#scale, room = box.clientWidth;
    const isNearEdge = x < box.scrollLeft || x > box.scrollLeft + 0.9 * room;
    if (follow && isNearEdge && !this.#isPointerDown) box.scrollLeft = x - 0.2 * room;
    $("playhead").style.translate = `${x}px`;
  }

  draw() {
    if (!this.#draft) return;
    const { signs, selected } = this.#draft, scale = this.#scale, box = this.#box;
    this.#drawn = [box.scrollLeft - MARGIN, box.scrollLeft + box.clientWidth + MARGIN];
    const [from, to] = this.#drawn.map((x) => x / scale), blocks = [], ticks = [];
    for (let index = indexAt(signs, from); signs[index]?.start < to; index++) blocks.push(this.#block(index));
    const step = TICKS.find((seconds) => seconds * scale >= 70);
    for (let n = Math.max(0, Math.ceil(from / step)); n * step < to; n++) {
      ticks.push(placed(h("span", {}, clock(Math.round(n * step * 10) / 10, step)), n * step * scale));
    }
    // Browsers fire no click or dblclick if the pressed element is detached, so unchanged blocks are kept.
    const oldBlocks = new Map([...$("blocks").children].map((block) => [block.outerHTML, block]));
    fill($("blocks"), blocks.map((block) => oldBlocks.get(block.outerHTML) ?? block));
    $("ticks").replaceChildren(...ticks);
    box.setAttribute("aria-activedescendant", selected < 0 ? "" : `sign-${selected}`);
  }

  #block(index) {
    const { signs, selected } = this.#draft, sign = signs[index], doubt = doubtful(sign);
    const attributes = {
      id: `sign-${index}`, class: `block ${doubt ? "doubtful" : sign.checked ? "checked" : ""}`, title: sign.gloss,
      role: "option", "aria-selected": index === selected, "aria-posinset": index + 1, "aria-setsize": signs.length,
      "aria-label": `${sign.gloss}, ${sign.start} to ${sign.end} seconds${doubt ? ", doubtful" : ""}`, "data-index": index,
    };
    const width = Math.max(2, (sign.end - sign.start) * this.#scale), roomy = width > 24 || index === selected;
    const grips = ["start", "end"].map((edge) => h("i", { class: "grip", "data-edge": edge }));
    return placed(h("div", attributes, roomy && [h("bdi", {}, sign.gloss), ...grips]), sign.start * this.#scale, width);
  }
}
