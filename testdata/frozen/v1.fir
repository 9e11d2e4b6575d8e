# Every construct of the text form, and every kind of attribute.
graph "frozen sample"(x: i32[n, 2] strides [1, n], größe: f16[2*n + 1], k: size) {
  require n >= 2, "two rows at least"
  half = max(n // 2, k % 3)
  table = i32[2, 2] {1, -2, 0x10, 4}
  y: i32[n, 2] = x * 3 + sum(table, axis=[0], keepdim=true, dtype=i32)
  add_up = graph (a: i32[], b: i32[]) {
    return a + b * 1
  }
  running = scan(y, axis=0, combine=add_up)
  _, at = max_with_index(größe, axis=-1)
  unused = call(x, @rank, [i64[n]])
  leaked = leaky_relu(cast(größe, f32), slope=0.25) + f32[] {-1.5}
  return running order [1, 0], "at.0": at + half, leaked
}
