# One long reduction, split over the machine, and then a pass that uses it.
graph clip_by_norm(x: f32[rows, 4096]) {
  norm = sqrt(sum(x * x))
  clipped = x * minimum(1 / (norm + 1e-6), 1)
  return clipped
}
