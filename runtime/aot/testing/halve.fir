# Halves until all are below the limit, and returns those that stay above a quarter of it.
graph halve(x: f32[n], limit: f32[]) {
  step = graph (x: f32[n], limit: f32[], i: size) {
    return any(x / 2 >= limit), x / 2
  }
  small = while(any(x >= limit), x, limit, body=step, defines=i)
  return small, kept: masked_select(small, small > limit / 4)
}
