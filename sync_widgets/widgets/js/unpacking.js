// Deserialises a view model from widgets/packing.py: JSON plus delta-encoded binary columns.

import { printable } from "./dom.js";

/** @type {Record<string, new (buffer: ArrayBuffer, offset: number, length: number) => ArrayLike<number>>} */
const ARRAYS = { int8: Int8Array, int16: Int16Array, int32: Int32Array, float64: Float64Array };

/**
 * Every column comes back as a Float64Array, and all text is fit for a canvas.
 * @param {{text: DataView, numbers: DataView}} packed
 */
export function unpacked({ text, numbers }) {
  // A copy, because a message's buffers need not be aligned.
  const { buffer } = new Uint8Array(numbers.buffer, numbers.byteOffset, numbers.byteLength).slice();
  return JSON.parse(new TextDecoder().decode(text), (_, value) => {
    if (typeof value === "string") return printable(value);
    if (!value?.packedAt) return value;
    const [type, offset, length] = value.packedAt;
    const column = new Float64Array(new ARRAYS[type](buffer, offset, length));
    for (let index = 1; index < length; index++) column[index] += column[index - 1];
    return column;
  });
}
