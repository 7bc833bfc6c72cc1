// Replaces a widget's Python model on a static page, by switching between precomputed scenes.

/** @import {Model, Request, Scene} from "./types.js" */

/** @param {Request} request */
function keyOf({ action, panel, finding }) {
  return `${action} ${panel} ${finding ?? ""}`.trim();
}

/** @param {Request} request */
function breakdownKeyOf({ panel, scope }) {
  return `${panel} ${scope}`;
}

/** @implements {Model} */
export class SavedModel {
  /** @param {Scene[]} scenes */
  constructor(scenes) {
    this.scenes = scenes;
    this.scene = scenes[0];
    this.state = { ...this.scene.state };
    this.events = new EventTarget();
  }

  /** @param {number} scene */
  goTo(scene) {
    this.scene = this.scenes[scene];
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
  }

  save_changes() {}

  /** @param {Request} request */
  canAnswer(request) {
    if (request.scope) return breakdownKeyOf(request) in this.scene.breakdowns;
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
