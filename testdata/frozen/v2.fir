# What version 2 adds: outputs that overwrite inputs, and initial values.
graph state(x: i32[2], total: i32[2] {10, 20}, last: i32[2]) {
  return next: total + x overwrites total, kept: x overwrites last, change: x - last
}
