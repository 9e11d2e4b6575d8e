# Operands that are contiguous along different axes need a tile of two.
graph add_transposed(a: f32[n, m], b: f32[m, n]) {
  y = a + transpose(b)
  return y
}
