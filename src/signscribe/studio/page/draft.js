// A review that is being corrected: its undo, and its saving.

import { call } from "./api.js";

const MOST_UNDONE = 1000, SETTLE_MS = 200, RETRY_MS = 2000;

export class Draft {
  /** Why the last try to save failed. */
  trouble = null;
  #past = [];
  #future = [];
  #saving = null;
  #timer;

  constructor(video, review, changed) {
    Object.assign(this, review, { video, changed, stored: review.signs, selected: review.signs.length ? 0 : -1 });
  }

  get sign() { return this.signs[this.selected]; }
  get saved() { return this.signs === this.stored; }
  get canUndo() { return this.#past.length > 0; }
  get canRedo() { return this.#future.length > 0; }

  /** A change that `continues` the last one is undone with it. */
  change(signs, selected = this.selected, continues = false) {
    if (signs === this.signs) return;
    if (!continues) this.#past = [...this.#past.slice(-MOST_UNDONE), [this.signs, Math.min(selected, this.signs.length - 1)]];
    this.#future = [];
    this.#become(signs, selected);
  }

  undo() { this.#step(this.#past, this.#future); }
  redo() { this.#step(this.#future, this.#past); }

  #step(from, to) {
    if (!from.length) return;
    const [signs, selected] = from.pop();
    to.push([this.signs, selected]);
    this.#become(signs, selected);
  }

  #become(signs, selected) {
    Object.assign(this, { signs, selected: Math.min(Math.max(selected, 0), signs.length - 1) });
    this.#saveIn(SETTLE_MS);
    this.changed();
  }

  #saveIn(milliseconds) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.flush().catch(() => {}), milliseconds); // `trouble` shows it.
  }

  abandon() {
    this.signs = this.stored;
  }

  /** After a conflict with another window, puts these signs in place of its. */
  async insist() {
    ({ revision: this.revision } = await call("GET", "review", { video: this.video }));
    await this.flush();
  }

  /** Ends when all is on the disk. */
  async flush() {
    while (!this.saved || this.#saving) await (this.#saving ??= this.#send());
  }

  async #send() {
    const { signs, video, revision } = this;
    try {
      ({ revision: this.revision } = await call("PUT", "review", { video }, { revision, signs }));
      Object.assign(this, { stored: signs, trouble: null });
    } catch (error) {
      this.trouble = error;
      // A restarted server answers 401 until its new address is opened.
      if (!(error.status < 500) || error.status === 401) this.#saveIn(RETRY_MS);
      throw error;
    } finally {
      this.#saving = null;
      this.changed();
    }
  }
}
