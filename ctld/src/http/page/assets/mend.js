// Makes part of the page equal to a fresh drawing of it, in place, so that focus, scroll positions and selected text stay.

/** The names of each element's handlers, such as `onclick`. @type {WeakMap<Element, string[]>} */
const handlerNames = new WeakMap();

/**
 * @param {Element} element
 * @param {string} name
 * @param {unknown} handler
 */
export function setHandler(element, name, handler) {
  Reflect.set(element, name, handler);
  handlerNames.set(element, [...(handlerNames.get(element) ?? []), name]);
}

/**
 * Siblings with the same identity stand for each other, in their order.
 * @param {Node} node
 */
function identity(node) {
  if (!(node instanceof Element)) return node.nodeName;
  const mark = node.getAttribute("data-key") ?? node.getAttribute("href") ?? node.getAttribute("class");
  return `${node.nodeName} ${mark}`;
}

/**
 * Gives `shown` the children of `fresh`, which is used up.
 * @param {Element} shown
 * @param {Element | DocumentFragment} fresh
 */
export function mend(shown, fresh) {
  const unclaimed = Map.groupBy(shown.childNodes, identity);
  const wanted = [...fresh.childNodes];
  const kept = wanted.map((child) => unclaimed.get(identity(child))?.shift() ?? child);
  for (const child of [...unclaimed.values()].flat()) child.remove();
  arrange(shown, kept);
  kept.forEach((own, place) => {
    const child = wanted[place];
    if (own === child) return;
    if (own instanceof Text && child instanceof Text) {
      mendText(own, child.data);
    } else if (own instanceof Element && child instanceof Element) {
      mendAttributes(own, child);
      mend(own, child);
    }
  });
}

/**
 * Puts the children in this order. The browser drops focus and selection in one that is moved, so those are put back.
 * @param {Element} parent
 * @param {ChildNode[]} children
 */
function arrange(parent, children) {
  let restore = null;
  let next = parent.firstChild;
  for (const child of children) {
    if (child === next) {
      next = child.nextSibling;
      continue;
    }
    if (child.parentNode === parent) restore ??= rememberAttention();
    parent.insertBefore(child, next);
  }
  restore?.();
}

/** Gives a function that brings back the present focus and selection. */
function rememberAttention() {
  const focused = document.activeElement;
  const selection = getSelection();
  const { anchorNode, anchorOffset = 0, focusNode, focusOffset = 0, isCollapsed } = selection ?? {};
  return () => {
    if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus({ preventScroll: true });
    if (!isCollapsed && anchorNode?.isConnected && focusNode?.isConnected) {
      selection?.setBaseAndExtent(anchorNode, anchorOffset, focusNode, focusOffset);
    }
  };
}

/**
 * Replaces only the part that differs, since a selection ends where its text is replaced.
 * @param {Text} node
 * @param {string} text
 */
function mendText(node, text) {
  const old = node.data;
  if (old === text) return;
  const shorter = Math.min(old.length, text.length);
  let head = 0;
  while (head < shorter && old[head] === text[head]) head++;
  let tail = 0;
  while (tail < shorter - head && old.at(-1 - tail) === text.at(-1 - tail)) tail++;
  node.replaceData(head, old.length - head - tail, text.slice(head, text.length - tail));
}

/**
 * @param {Element} shown
 * @param {Element} fresh
 */
function mendAttributes(shown, fresh) {
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    // Whether details are open is the reader's choice.
    if (value === shown.getAttribute(name) || name === "open") continue;
    if (value === null) {
      shown.removeAttribute(name);
    } else if (name === "style" && (shown instanceof HTMLElement || shown instanceof SVGElement)) {
      // The content policy forbids setting this one as an attribute.
      shown.style.cssText = value;
    } else {
      shown.setAttribute(name, value);
    }
  }
  for (const name of handlerNames.get(shown) ?? []) Reflect.set(shown, name, null);
  handlerNames.delete(shown);
  for (const name of handlerNames.get(fresh) ?? []) setHandler(shown, name, Reflect.get(fresh, name));
}
