// Replaces a widget's Python model on a static page, by switching between precomputed scenes.

/** @import {Model, Request, Saved, Scene} from "./types.js" */

/** @param {string} json As export/saved_timeline.py writes it. */
export function parseSaved(json) {
  return JSON.parse(json, (_, value) => {
    if (value?.utf8 !== undefined) return new DataView(new TextEncoder().encode(value.utf8).buffer);
    if (value?.base64 === undefined) return value;
    const text = atob(value.base64);
    const bytes = new Uint8Array(text.length).map((_, index) => text.charCodeAt(index));
    return new DataView(bytes.buffer);
  });
}

/**
 * @param {Saved["scenes"][number]} scene
 * @returns {Promise<Scene>}
 */
async function inflated(scene) {
  if (!("deflated" in scene)) return scene;
  const stream = new Blob([scene.deflated])
    .stream()
    .pipeThrough(new DecompressionStream("deflate"));
  return parseSaved(await new Response(stream).text());
}

/** @param {Request} request */
function keyOf({ action, panel, finding, op, offer, wholeLine }) {
  const parts = [action, panel, finding, op, offer, wholeLine];
  return parts.filter((part) => part !== undefined).join(" ");
}

/** @param {Request} request */
function breakdownKeyOf({ panel, scope }) {
  return `${panel} ${scope}`;
}

/** @implements {Model} */
export class SavedModel {
  /** @param {Saved["scenes"]} scenes */
  constructor(scenes) {
    this.scenes = scenes;
    this.scene = scenes[0];
    this.wanted = 0;
    this.state = { ...this.scene.state };
    this.events = new EventTarget();
  }

  /** @param {number} number */
  async goTo(number) {
    this.wanted = number;
    const scene = await inflated(this.scenes[number]);
    if (number !== this.wanted) return; // a slider has moved on meanwhile
    this.scene = scene;
    this.state = { ...this.scene.state };
    this.events.dispatchEvent(new Event("change:_view"));
  }

  /** @type {Model["get"]} */
  get(name) {
    return this.state[name];
  }

  /** @type {Model["set"]} */
  set(name, value) {
    this.state[name] = value;
    this.events.dispatchEvent(new Event(`change:${name}`));
    if (name === "_selected") this.offerEdits(/** @type {number[]} */ (value));
  }

  /** @param {number[]} place The selection's panel and operation. */
  offerEdits(place) {
    const none = { offers: [], line: null, note: this.scene.offer_note };
    this.set("_offered", { ...(this.scene.offered?.[place.join(" ")] ?? none), place });
  }

  save_changes() {}

  /** @param {Request} request */
  canAnswer(request) {
    if (request.scope) return breakdownKeyOf(request) in this.scene.breakdowns;
    if (request.action === "edit") return Boolean(this.scene.offer_note);
    return keyOf(request) in this.scene.leads_to;
  }

  /** @param {Request} request */
  send(request) {
    if (request.scope) this.set("_breakdown", this.scene.breakdowns[breakdownKeyOf(request)]);
    else this.goTo(this.scene.leads_to[keyOf(request)]);
  }

  /** @type {Model["on"]} */
  on(event, listener) {
    this.events.addEventListener(event, listener);
  }

  /** @type {Model["off"]} */
  off(event, listener) {
    this.events.removeEventListener(event, listener);
  }
}
