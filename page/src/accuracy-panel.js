// How the model does on examples that it did not learn from.

import { byId, element, percent, swatch } from "./dom.js";

/** A class is named as mistaken for another from this share of its pixels, and only the worst few pairs are. */
const CONFUSED = 0.1;
const PAIRS = 4;

/** @param {State} state */
export function showAccuracy({ accuracy, classes, learning, warnings }) {
  byId("warnings", HTMLElement).replaceChildren(...warnings.map((warning) => element("li", {}, `Note: ${warning}`)));
  const panel = byId("accuracy", HTMLElement);
  panel.classList.toggle("stale", learning !== "settled");
  if (!accuracy) return panel.replaceChildren(note("This is measured whenever you pause, once there is a map."));

  const scores = classes.flatMap((known) => {
    const index = accuracy.classes.indexOf(known.key);
    const row = accuracy.confusion[index] ?? [];
    const total = row.reduce((sum, count) => sum + count, 0);
    return index < 0 ? [] : [{ known, index, total, shares: row.map((count) => count / total) }];
  });
  const rows = scores.map(({ known, index, total, shares }) => {
    const name = element("td", {}, swatch(known.colour), ` ${known.name}`);
    return element("tr", {}, name, element("td", {}, total ? percent(shares[index]) : "too few"));
  });
  const pairs = scores.flatMap(({ known, shares }) =>
    scores
      .filter((other) => other.known !== known)
      .map((other) => ({ known, other: other.known, share: shares[other.index] })),
  );
  const confused = pairs.filter(({ share }) => share >= CONFUSED).sort((a, b) => b.share - a.share);
  const lines = confused
    .slice(0, PAIRS)
    .map(({ known, other, share }) => `${percent(share)} of ${known.name} is taken for ${other.name}.`);
  const range =
    accuracy.range && `Overall, probably ${accuracy.range.map(percent).join(" to ")}. More shapes narrow this.`;
  panel.replaceChildren(
    element("table", {}, ...rows),
    ...lines.map((line) => element("p", {}, line)),
    range ? note(range) : "",
  );
}

/** @param {string} text */
function note(text) {
  return element("p", { className: "note" }, text);
}
