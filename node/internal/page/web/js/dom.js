// Views describe elements, and patch makes the page match. A string only ever becomes a text node.

/**
 * @typedef {{tag: string, props: Record<string, any>, children: (View | string)[]}} View
 * @typedef {View | string | false | null | undefined} Item
 * @typedef {Item | Item[]} Child
 */

/** @type {WeakMap<Node, View>} */
const shown = new WeakMap();

/**
 * @param {string} name a tag, and any classes, as in "p.note"
 * @param {Record<string, any>} [props] attributes, on* handlers, a style object, and a key that tells siblings apart
 * @param {...Child} children
 * @returns {View}
 */
export function h(name, props = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const items = /** @type {(View | string)[]} */ (children.flat().filter(Boolean));
  return { tag, props: { ...props, class: [...classes, props.class].filter(Boolean).join(" ") || null, key: `${name} ${props.key ?? ""}` }, children: items };
}

/**
 * Reuses the elements that it can, so that focus, scrolling and typed text survive.
 * @param {Element} parent
 * @param {(View | string)[]} views
 */
export function patch(parent, views) {
  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map();
  for (const node of parent.childNodes) {
    const key = node instanceof Text ? "" : (shown.get(node)?.props.key ?? "foreign");
    spare.get(key)?.push(node) ?? spare.set(key, [node]);
  }
  const nodes = views.map((view) => spare.get(typeof view === "string" ? "" : view.props.key)?.shift() ?? create(parent, view));
  for (const node of [...spare.values()].flat()) node.remove();
  let next = parent.firstChild;
  nodes.forEach((node, i) => {
    const view = views[i];
    if (typeof view !== "string") update(/** @type {HTMLElement} */ (node), view);
    else if (node.nodeValue !== view) node.nodeValue = view;
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  });
}

/** @param {Element} parent @param {View | string} view */
function create(parent, view) {
  if (typeof view === "string") return new Text();
  if (view.tag === "svg" || parent instanceof SVGElement) return document.createElementNS("http://www.w3.org/2000/svg", view.tag);
  return document.createElement(view.tag);
}

/** @param {HTMLElement} element @param {View} view */
function update(element, view) {
  const before = shown.get(element)?.props ?? {};
  for (const name in { ...before, ...view.props }) {
    const value = view.props[name];
    if (name === "key" || value === before[name]) continue;
    if (name === "style") for (const property in value) element.style.setProperty(property, value[property]);
    else if (name.startsWith("on")) Object.assign(element, { [name]: value });
    else if (value == null || value === false) element.removeAttribute(name);
    else element.setAttribute(name, value === true ? "" : value);
  }
  shown.set(element, view);
  patch(element, view.children);
}

/** @param {string} selector @returns {HTMLElement | null} */
export const find = (selector) => document.querySelector(selector);
