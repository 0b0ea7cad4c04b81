// Which signs have too few examples.

import { isolated } from "./dom.js";

const WANTED = 3;

function tally(items) {
  const counts = new Map();
  for (const item of items) counts.set(item, (counts.get(item) ?? 0) + 1);
  return counts;
}

/** `pending` are the texts of takes that are still being saved. */
export function needs({ rows, prompts }, pending = []) {
  const texts = [...rows.filter((row) => row.split === "train").map((row) => row.glosses.join(" ")), ...pending];
  const takes = tally(texts), signs = tally(texts.flatMap((text) => text.split(" ")));
  const lacking = (gloss) => Math.max(0, WANTED - (signs.get(gloss) ?? 0));
  const all = new Set([...prompts.flatMap((prompt) => prompt.split(" ")), ...signs.keys()]);
  return {
    examples: texts.length,
    signs: signs.size,
    short: [...all].filter(lacking),
    takes: (text) => takes.get(text) ?? 0,
    /** A sentence is wanted once, and until each of its signs has enough. */
    missing: (text) => Math.max(text.includes(" ") && !takes.has(text) ? 1 : 0, ...text.split(" ").map(lacking)),
  };
}

export function shortage(short) {
  const some = short.slice(0, 12).map(isolated).join(", ");
  return `More examples are needed of ${some}${short.length > 12 ? ` and ${short.length - 12} more` : ""}.`;
}
