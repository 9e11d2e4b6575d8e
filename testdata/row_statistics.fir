# Reductions over the same rows share one pass.
graph row_statistics(x: f32[rows, columns]) {
  greatest, position = max_with_index(x, axis=1)
  total = sum(x, axis=1)
  return greatest, position, total
}
