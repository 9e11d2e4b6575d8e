# Leaves the sorting to its caller.
graph outside(x: f32[n]) {
  y = call(x * 2, @sort, [f32[n]]) + 1
  return y
}
