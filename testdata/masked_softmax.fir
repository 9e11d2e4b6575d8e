# Attention weights: work before a reduction, on rows of any length.
graph masked_softmax(scores: f32[batch, 4, n, n], keep: bool[batch, 1, 1, n]) {
  weights = softmax(masked_fill(scores * 0.125, ~keep, -inf), axis=-1)
  return weights
}
