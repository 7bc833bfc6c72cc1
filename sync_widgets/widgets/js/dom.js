// DOM and canvas helpers that all the widgets share.

/** @import {Theme, Themes} from "./types.js" */
import { readPixelDensity } from "./sprites.js";

/**
 * Strings become text nodes, so a user's names can never become markup.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
export function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children.map((child) => (typeof child === "string" ? printable(child) : child)));
  return node;
}

/**
 * Escapes control characters, lone surrogates and bidirectional overrides.
 * @param {string} text
 */
export function printable(text) {
  return text.replace(/[^\P{Cc}\t\n]|[\p{Cs}\u202a-\u202e\u2066-\u2069]/gu, (character) => {
    const code = character.charCodeAt(0).toString(16);
    return code.length > 2 ? `\\u${code}` : `\\x${code.padStart(2, "0")}`;
  });
}

/**
 * Opts out of MathJax, which would typeset any text between two dollar signs.
 * @param {string} className
 * @param {...(Node | string)} children
 */
export function widgetRoot(className, ...children) {
  return element("div", `sw-widget ${className} mathjax_ignore tex2jax_ignore`, ...children);
}

/**
 * Sets `backticked` parts as code. As in Markdown, a longer run and a space fence a backtick in.
 * @param {string} text
 */
export function prose(text) {
  const parts = text.split(/(`{2,99}) (.{1,999}?) \1|`([^`]+)`/s);
  return parts.flatMap((part, i) => {
    if (!part || i % 4 === 1) return [];
    return [i % 4 ? element("code", "", part) : part];
  });
}

/**
 * @param {string} text
 * @param {string} name
 * @param {() => void} action
 */
export function button(text, name, action) {
  const node = element("button", "sw-button", text);
  node.type = "button";
  node.title = name;
  node.setAttribute("aria-label", name);
  node.addEventListener("click", action);
  return node;
}

/**
 * A button that opens and closes something, which starts closed.
 * @param {string} text
 * @param {string} name
 * @param {(isOpen: boolean) => void} action
 */
export function toggleButton(text, name, action) {
  const node = button(text, name, () => {
    const isOpen = node.ariaExpanded !== "true";
    node.ariaExpanded = String(isOpen);
    action(isOpen);
  });
  node.ariaExpanded = "false";
  return node;
}

/**
 * Or "0 0" would restart the notebook's kernel, and Enter on a button would edit the cell.
 * JupyterLab heeds the flag only on the very element that has the focus.
 * Running a cell and saving are no widget's keys, so with those the focus goes back to the cell.
 * @param {HTMLElement} root
 */
export function keepKeysFromTheNotebook(root) {
  root.addEventListener("focusin", ({ target }) => {
    if (target instanceof HTMLElement) target.dataset.lmSuppressShortcuts = "true";
  });
  const passOn = (/** @type {KeyboardEvent} */ event) => {
    const cell = root.closest(".jp-Cell");
    const isCommand = event.ctrlKey || event.metaKey;
    const runs = event.key === "Enter" && (isCommand || event.shiftKey || event.altKey);
    if (!(cell instanceof HTMLElement) || !(runs || (isCommand && event.key === "s"))) return;
    event.preventDefault();
    event.stopPropagation();
    cell.focus({ preventScroll: true });
    // To run a question again would wipe the guess that was just made.
    const goesOn = runs && event.shiftKey;
    const init = goesOn
      ? { key: "ArrowDown", keyCode: 40, bubbles: true, cancelable: true }
      : event;
    cell.dispatchEvent(new KeyboardEvent("keydown", init));
  };
  root.addEventListener("keydown", passOn);
}

/**
 * Sizes the canvas for this screen's pixel density, and clears it.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
export function freshContext(canvas, width, height) {
  const ratio = readPixelDensity();
  const [across, down] = [width, height].map((length) => Math.round(length * ratio));
  // Setting a size, even the same one, allocates the pixels anew.
  if (canvas.width !== across) canvas.width = across;
  if (canvas.height !== down) canvas.height = down;
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.reset();
  context.scale(ratio, ratio);
  context.textBaseline = "middle";
  return context;
}

/**
 * Calls back with the page's theme now, and whenever it or the widget's size changes.
 * @param {HTMLElement} root
 * @param {Themes} themes
 * @param {(theme: Theme) => void} redraw
 * @returns {() => void} stops watching
 */
export function watchAppearance(root, themes, redraw) {
  let drawnFor = "";
  const update = () => {
    // Hosts flag their themes differently, but all of them use light text on a dark page.
    const text = getComputedStyle(root.parentElement ?? root).color.match(/[\d.]+/g) ?? [];
    const name = Number(text[1] ?? 0) > 140 ? "dark" : "light";
    const appearance = `${name} ${root.clientWidth} ${devicePixelRatio}`;
    if (appearance === drawnFor) return;
    drawnFor = appearance;
    root.dataset.theme = name;
    for (const [key, colour] of Object.entries(themes[name])) {
      if (typeof colour === "string") root.style.setProperty(`--sw-${key}`, colour);
    }
    root.style.setProperty("--sw-accent", themes[name].styles.kernel.edge);
    redraw(themes[name]);
  };
  const resizes = new ResizeObserver(update);
  resizes.observe(root);
  const mutations = new MutationObserver(update);
  mutations.observe(document.body, { attributes: true });
  // JupyterLab flags the new theme before that theme's style sheet has loaded.
  document.addEventListener("load", update, true);
  update();
  return () => {
    resizes.disconnect();
    mutations.disconnect();
    document.removeEventListener("load", update, true);
  };
}
