// Changes to a list of signs. Each gives a new list, in order and without overlaps.

const SHORTEST = 0.04, USUAL = 0.5, DOUBTFUL = 0.7;
export const UNNAMED = "?";
const rounded = (seconds) => Math.round(seconds * 1000) / 1000;

export const doubtful = (sign) => !sign.checked && sign.confidence < DOUBTFUL;

/** The index of the first sign that ends after a time. */
export function indexAt(signs, time) {
  let low = 0, high = signs.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (signs[middle].end > time) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** Several glosses share the sign's time. The old gloss becomes an alternative. */
export function renamed(signs, index, glosses) {
  const old = signs[index], edge = (n) => rounded(old.start + ((old.end - old.start) * n) / glosses.length);
  const parts = glosses.map((gloss, n) => {
    const read = old.checked || old.gloss === UNNAMED || old.gloss === gloss ? [] : [old.gloss];
    const swapped = old.alternatives.map((other) => (other === gloss ? old.gloss : other));
    const others = old.alternatives.includes(gloss) ? swapped : [...read, ...swapped].slice(0, 3);
    return { ...old, gloss, start: edge(n), end: edge(n + 1), alternatives: others, checked: true };
  });
  return signs.toSpliced(index, 1, ...parts);
}

/** An edge pushes its neighbour's, but no sign is squeezed out. */
export function moved(signs, index, edge, time, seconds) {
  const sign = signs[index], [before, after] = [signs[index - 1], signs[index + 1]], changed = [...signs];
  const [low, high] = edge === "start"
    ? [before ? before.start + SHORTEST : 0, sign.end - SHORTEST]
    : [sign.start + SHORTEST, after ? after.end - SHORTEST : Math.max(seconds, sign.end)];
  if (!(low <= high && Number.isFinite(time))) return signs;
  const place = rounded(Math.min(Math.max(time, low), high));
  changed[index] = { ...sign, [edge]: place };
  if (edge === "start" && before?.end > place) changed[index - 1] = { ...before, end: place };
  if (edge === "end" && after?.start < place) changed[index + 1] = { ...after, start: place };
  return place === sign[edge] ? signs : changed;
}

/** A new sign and its index: in the gap at that time, or else in the later part of the sign there. */
export function inserted(signs, time, seconds) {
  const start = rounded(Math.max(0, Math.min(time, seconds - 2 * SHORTEST)));
  const index = indexAt(signs, start), next = signs[index];
  const fresh = (from, end) => ({ gloss: UNNAMED, start: from, end, confidence: 0, alternatives: [], checked: false });
  const room = Math.min(start + USUAL, next?.start ?? seconds);
  if (!next || room - start >= SHORTEST) return [signs.toSpliced(index, 0, fresh(start, rounded(room))), index];
  const inside = start - next.start > 2 * SHORTEST && next.end - start > 2 * SHORTEST;
  const cut = inside ? start : rounded((next.start + next.end) / 2);
  return [signs.toSpliced(index, 1, { ...next, end: cut }, fresh(cut, next.end)), index + 1];
}

/** The signs between the pauses on either side of one. */
export function sentenceAround(signs, index, pause) {
  const joined = (later) => signs[later - 1] && signs[later] && signs[later].start - signs[later - 1].end < pause;
  let first = index, stop = index + 1;
  while (joined(first)) first--;
  while (joined(stop)) stop++;
  return signs.slice(first, stop);
}
