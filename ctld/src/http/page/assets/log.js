// The end of a job's log, followed as it grows. The text only ever enters the page as text nodes.

import { choice, h, update } from "./dom.js";

/** Beyond this many characters the earliest are dropped. */
const MOST_CHARACTERS = 1 << 20;
/** A reader who is within this many pixels of the end is kept there. */
const END_PIXELS = 24;
// eslint-disable-next-line no-control-regex -- these are a terminal's colours, cursor movements, titles and links
const ESCAPES = /\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|\([A-Z0-9])/g;

/**
 * @typedef {object} Piece
 * @property {string} [failure] Why there is no text.
 * @property {number} [attempt]
 * @property {string} [path]
 * @property {boolean} [has_two_files]
 * @property {boolean} [is_over] Nothing more will be written.
 * @property {number} start In bytes, as is `end`.
 * @property {number} end
 * @property {string} text
 */

/**
 * A progress bar writes over its own line, so only the last thing written there is kept. Escapes write nothing.
 * @param {string} written
 */
function withoutOverwritten(written) {
  const line = written.replace(ESCAPES, "");
  let end = line.length;
  while (line[end - 1] === "\r") end -= 1;
  const start = end === 0 ? 0 : line.lastIndexOf("\r", end - 1) + 1;
  return line.slice(start, Math.min(end + 1, line.length));
}

/** @param {string} line */
function shown(line) {
  return withoutOverwritten(line).replace("\r", "");
}

/** Text that grows at its end. What is there already is left alone, so that a selection lasts. */
class Transcript {
  /** @type {HTMLElement} */
  element = h("pre.card.log", { tabindex: 0, "aria-label": "The job’s log" });
  /** The line that has no newline yet, as it was written and as it is shown. */
  #openLine = "";
  #openNode = new Text();
  #characters = 0;
  #isAtEnd = true;
  hasLostItsStart = false;

  constructor() {
    const { element } = this;
    element.onscroll = () => {
      this.#isAtEnd = element.scrollHeight - element.scrollTop - element.clientHeight < END_PIXELS;
    };
    // Lines wrap anew when a phone is turned.
    new ResizeObserver(() => this.#keepAtEnd()).observe(element);
  }

  #keepAtEnd() {
    if (this.#isAtEnd) this.element.scrollTop = this.element.scrollHeight;
  }

  clear() {
    this.#isAtEnd = true;
    this.#openLine = "";
    this.#openNode.data = "";
    this.#characters = 0;
    this.hasLostItsStart = false;
    this.element.replaceChildren(this.#openNode);
  }

  /** @param {string} text */
  append(text) {
    if (!text) return;
    const { element } = this;
    const lines = (this.#openLine + text).split("\n");
    this.#openLine = withoutOverwritten(lines.pop() ?? "").slice(-MOST_CHARACTERS);
    if (lines.length > 0) {
      const closed = `${lines.map(shown).join("\n")}\n`;
      this.#openNode.before(closed);
      this.#characters += closed.length;
    }
    this.#openNode.data = shown(this.#openLine);
    while (this.#characters > MOST_CHARACTERS && element.firstChild instanceof Text) {
      this.#characters -= element.firstChild.length;
      element.firstChild.remove();
      this.hasLostItsStart = true;
    }
    this.#keepAtEnd();
  }
}

export class LogPanel {
  #load;
  #poll;
  #transcript = new Transcript();
  #title = h("h2");
  #note = h("p.faint.log-note");
  #files = h("span.files", { hidden: "" }, choice({ "": "Output", error: "Errors" }, "", (/** @type {string} */ file) => this.#choose(file)));
  element = h("section", { hidden: "" }, h("div.log-head", null, this.#title, this.#files), this.#note, this.#transcript.element);

  #job = "";
  #file = "";
  /**
   * How far the log has been read. It is replaced whenever it changes, so that a late answer can be told by it.
   * @type {{offset: number, attempt?: number, isOver?: boolean}}
   */
  #place = { offset: 0 };

  /**
   * @param {import("./views.js").Context["load"]} load
   * @param {() => void} poll
   */
  constructor(load, poll) {
    this.#load = load;
    this.#poll = poll;
  }

  /** @param {string} file */
  #choose(file) {
    this.#file = file;
    this.#startOver();
    this.#poll();
  }

  #startOver() {
    this.#place = { offset: 0 };
    this.#transcript.clear();
    update(this.#note);
  }

  hide() {
    this.element.hidden = true;
  }

  /**
   * Shows what has been added to a job's log since the last call.
   * @param {string} job Such as 7 or 7_3.
   * @param {string} title
   * @param {boolean} hasEnded A job that has ended may yet be requeued.
   * @returns {Promise<void>}
   */
  async follow(job, title, hasEnded) {
    if (job !== this.#job) {
      this.#job = job;
      this.#startOver();
    }
    this.element.hidden = false;
    update(this.#title, title);
    const place = this.#place;
    if (place.isOver && hasEnded) return;

    /** @type {Piece} */
    const piece = await this.#load(`log/${job}?file=${this.#file}&offset=${place.offset}`);
    if (place !== this.#place) return;
    if (place.offset > 0 && piece.attempt !== undefined && piece.attempt !== place.attempt) {
      this.#startOver();
      return this.follow(job, title, hasEnded);
    }
    this.#files.hidden = !piece.has_two_files;
    if (piece.failure) {
      this.#transcript.element.hidden = place.offset === 0;
      update(this.#note, piece.failure);
    } else {
      this.#add(piece);
    }
  }

  /** @param {Piece} piece */
  #add(piece) {
    const transcript = this.#transcript;
    if (piece.start !== this.#place.offset) {
      transcript.clear();
      transcript.hasLostItsStart = piece.start > 0;
    }
    transcript.element.hidden = piece.end === 0;
    transcript.append(piece.text);
    this.#place = { offset: piece.end, attempt: piece.attempt, isOver: piece.is_over };
    update(
      this.#note,
      h("bdi", null, piece.path),
      piece.end === 0 && " is empty",
      !piece.is_over && " · followed live",
      transcript.hasLostItsStart && [" · only its end is shown; ", h("code", null, `trestle logs ${this.#job}`), " prints all"],
    );
  }
}
