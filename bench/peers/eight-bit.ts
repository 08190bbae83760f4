/** Int8 with one scale for each row, as the peers' own converters make it. */
export function quantizeRows(values: Float32Array, width: number) {
  const [integers, scales] = [new Int8Array(values.length), new Float32Array(values.length / width)];
  for (let row = 0; row < scales.length; row++) {
    const own = values.subarray(row * width, (row + 1) * width);
    const scale = (scales[row] = own.reduce((top, value) => Math.max(top, Math.abs(value)), 1e-30) / 127);
    for (let column = 0; column < width; column++) integers[row * width + column] = Math.round(own[column] / scale);
  }
  return { integers, scales };
}
