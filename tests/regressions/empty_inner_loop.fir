# With n = 0, `x` has no elements. Its load does not depend on the inner
# reduced loop, and so moves out of it.
graph empty_inner_loop(x: f32[15, n] strides [n, 0], y: f32[3, 15, n]) {
  return sum(mul(x, y), axis=[1, 2])
}
