# State of a symbolic size, state with an initial value, and weights.
graph tally(x: f32[2], at: i64[1], rows: f32[n, 2], calls: i32[] {10}) {
  new = scatter(rows, x * f32[1, 2] {2, 3}, at, axes=[0])
  return new overwrites rows, next: calls + 1 overwrites calls, total: sum(new, axis=0) + calls
}
