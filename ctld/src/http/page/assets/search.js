// The map's search. A node must have every word, and a word may be a host list such as `g[1-4,7],c1`.

/**
 * @typedef {object} MapNode
 * @property {string} name
 * @property {string} state
 * @property {string} partitions
 * @property {string} note
 * @property {string} gpus A letter for the state of each GPU.
 * @property {(string | null)[]} types The type of each GPU.
 * @property {[label: string, user: string, name: string][]} held Its jobs.
 */

/** Stands in `gpus` for one that is not of the type searched for. */
export const UNSOUGHT = "n";

/** @param {string} text */
const escaped = (text) => text.replace(/[^\w]/g, "\\$&");

/**
 * A number counts only whole, so `n1` is not in `n10`.
 * @param {string} word
 */
function wordPattern(word) {
  const before = /^\d/.test(word) ? "(?<!\\d)" : "";
  const after = /\d$/.test(word) ? "(?!\\d)" : "";
  return new RegExp(before + escaped(word) + after, "i");
}

/**
 * @param {string} text Such as `01-16,20`, where the first number of a range gives the width.
 * @returns {(digits: string) => boolean}
 */
function rangeTest(text) {
  const ranges = text.split(",").map((range) => {
    const [low, high = low] = range.split("-");
    return { low: Number(low), high: Number(high), width: low.length };
  });
  return (digits) => {
    const number = Number(digits);
    return ranges.some(({ low, high, width }) => number >= low && number <= high && digits === String(number).padStart(width, "0"));
  };
}

/**
 * @param {string[]} parts Plain text and ranges by turns, with text at both ends.
 * @returns {(name: string) => boolean}
 */
function nameTest([text, ranges, ...rest]) {
  if (ranges === undefined) return (name) => name === text;
  const isInRanges = rangeTest(ranges);
  const fitsRest = nameTest(rest);
  return (name) => {
    if (!name.startsWith(text)) return false;
    for (let end = text.length + 1; /\d/.test(name[end - 1] ?? ""); end++) {
      if (fitsRest(name.slice(end)) && isInRanges(name.slice(text.length, end))) return true;
    }
    return false;
  };
}

/**
 * The nodes that a word names as a host list. The list is not expanded, so its size costs nothing.
 * @param {string} word
 * @param {MapNode[]} nodes
 */
function namedBy(word, nodes) {
  const items = word.match(/(?:[^,[]|\[[^\]]*\]?)+/g) ?? [];
  const tests = items.map((item) => nameTest(item.split(/\[([^\]]*)\]/)));
  return new Set(nodes.filter((node) => tests.some((fits) => fits(node.name.toLowerCase()))));
}

/**
 * Gives a function that drops a node without the word, and greys the GPUs of other types where the word is a type.
 * @param {string} word
 * @param {MapNode[]} nodes
 * @returns {(node: MapNode, gpus: string) => string | null}
 */
function sieve(word, nodes) {
  const named = namedBy(word, nodes);
  if (named.size) return (node, gpus) => (named.has(node) ? gpus : null);
  const pattern = wordPattern(word);
  return (node, gpus) => {
    const isOfType = node.types.map((type) => pattern.test(type ?? ""));
    if (isOfType.includes(true)) return [...gpus].map((letter, place) => (isOfType[place] ? letter : UNSOUGHT)).join("");
    const texts = [node.name, node.state, node.partitions, node.note, ...node.held.flatMap(([, user, name]) => [user, name])];
    const isJob = node.held.some(([label]) => label === word || label.startsWith(`${word}_`));
    return isJob || pattern.test(texts.join(" ")) ? gpus : null;
  };
}

/**
 * @template {MapNode} T
 * @param {T[]} nodes
 * @param {string} text
 * @returns {T[]}
 */
export function searchNodes(nodes, text) {
  const sieves = text.toLowerCase().split(/\s+/).filter(Boolean).map((word) => sieve(word, nodes));
  return nodes.flatMap((node) => {
    /** @type {string | null} */
    let gpus = node.gpus;
    for (const sift of sieves) {
      gpus = sift(node, gpus);
      if (gpus === null) return [];
    }
    return [gpus === node.gpus ? node : { ...node, gpus }];
  });
}
