# Each kind of CPU kernel, boiled down to one number.
graph kinds(x: f32[2, 40, 9, 12]) {
  rows = reshape(x, [216, 40])
  heads = reshape(x, [1, 2, 108, 40])
  taps = reshape(slice(reshape(x, [8640]), stop=360), [40, 1, 3, 3])
  filters = taps * reshape(select_index(rows, 0, 7), [1, 40, 1, 1])
  image = permute(reshape(x, [2, 9, 12, 40]), [0, 3, 1, 2])
  codes = cast(cast(reshape(x, [864, 10]) * 100 + 100, u8), i32)
  bytes = i8[16, 10] {
    -128, -128, -126, -89, -52, -15, 22, 59, 96, 127, 127, -128, -128, -119,
    -82, -45, -8, 29, 66, 103, 127, 127, -128, -128, -112, -75, -38, -1, 36, 73,
    110, 127, 127, -128, -128, -105, -68, -31, 6, 43, 80, 117, 127, 127, -128,
    -128, -98, -61, -24, 13, 50, 87, 124, 127, 127, -128, -128, -91, -54, -17,
    20, 57, 94, 127, 127, -128, -128, -121, -84, -47, -10, 27, 64, 101, 127,
    127, -128, -128, -114, -77, -40, -3, 34, 71, 108, 127, 127, -128, -128,
    -107, -70, -33, 4, 41, 78, 115, 127, 127, -128, -128, -100, -63, -26, 11,
    48, 85, 122, 127, 127, -128, -128, -93, -56, -19, 18, 55, 92, 127, 127,
    -128, -128, -123, -86, -49, -12, 25, 62, 99, 127, 127, -128, -128, -116,
    -79, -42, -5, 32, 69, 106, 127, 127, -128, -128, -109, -72, -35, 2, 39, 76,
    113, 127, 127, -128, -128, -102, -65, -28, 9, 46, 83
  }
  weights = cast(bytes, i32)
  return
    gemm: mean(abs(linear(rows, rows))),
    thin: mean(abs(linear(slice(rows, stop=2), rows))),
    winograd: mean(abs(conv(x, filters, padding=1))),
    depthwise: mean(abs(conv(image, taps, groups=40, padding=1))),
    quads: mean(abs(cast(linear(codes - 9, weights), f32))),
    pairs: mean(abs(cast(linear(codes, weights - 9), f32))),
    attended: mean(abs(attention(heads, heads, heads))),
    moments: mean(abs(layer_norm(rows))),
    columns: mean(abs(sum(rows, axis=0))),
    scanned: mean(abs(cumsum(softmax(rows), axis=1))),
    padded: mean(max_pool(pad(x, 0, [0, 0, 2, 0], [0, 0, 0, 3]), kernel=[3, 3]))
}
