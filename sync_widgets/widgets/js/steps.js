// The numbering of the happens-before graph's nodes, as in analysis/happens_before/steps.py. Each
// operation has a work step, its turn in a stream, and a call step, the return of its host call.

export const STEPS_PER_OP = 2;
export const WORK_OFFSET = 0;
export const CALL_OFFSET = 1;

/**
 * @param {number} op
 * @param {number} offset WORK_OFFSET or CALL_OFFSET
 */
export function stepOf(op, offset) {
  return STEPS_PER_OP * op + offset;
}

/** @param {number} step */
export function opIdOf(step) {
  return step >> 1;
}
