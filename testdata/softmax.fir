# Softmax along rows: two reductions and the work around them in one kernel.
graph softmax(x: f32[rows, 4096]) {
  y = softmax(x, axis=-1)
  return y
}
