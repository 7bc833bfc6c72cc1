// Reachability in the happens-before graph, and wait chains. Python supplies the edges: no CUDA
// ordering rule is known here.

/** @import {Details, Sentence} from "./types.js" */
import { opIdOf } from "./steps.js";

export const RELATIONS = ["unordered", "before", "after"];
const BEFORE = 1;
const AFTER = 2;

/**
 * For each step, its index in RELATIONS. Edges lead to higher steps, so a pass each way is enough.
 * @param {Details["edges"]} edges
 * @param {number} chosen a step
 */
export function relationsTo({ count, back }, chosen) {
  const relations = new Uint8Array(count.length);
  const firstEdge = new Uint32Array(count.length + 1);
  for (let step = 0; step < count.length; step++) {
    firstEdge[step + 1] = firstEdge[step] + count[step];
  }
  relations[chosen] = BEFORE;
  for (let step = chosen; step >= 0; step--) {
    if (relations[step] !== BEFORE) continue;
    for (let edge = firstEdge[step]; edge < firstEdge[step + 1]; edge++) {
      relations[step - back[edge]] = BEFORE;
    }
  }
  relations[chosen] = AFTER;
  for (let step = chosen + 1; step < count.length; step++) {
    for (let edge = firstEdge[step]; edge < firstEdge[step + 1]; edge++) {
      if (relations[step - back[edge]] === AFTER) relations[step] = AFTER;
    }
  }
  return relations;
}

/**
 * What the step waited for, what that waited for, and so on.
 * @param {Details["chains"]} chains
 * @param {number} step
 */
export function chainFrom({ back, said, sentences }, step) {
  /** @type {{sentence: Sentence, op: number, earlierOp: number | null}[]} */
  const chain = [];
  for (let at = step; ; at -= back[at]) {
    const sentence = sentences[said[at]];
    // A step that came late with no rule behind it ends the chain, and is worth telling.
    if (chain.length && !sentence.held_up && sentence.basis !== "only observed") return chain;
    chain.push({ sentence, op: opIdOf(at), earlierOp: back[at] ? opIdOf(at - back[at]) : null });
    if (!sentence.held_up) return chain;
  }
}
