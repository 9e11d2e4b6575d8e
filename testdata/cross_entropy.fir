# Softmax statistics and one lookup for each row; no probability is stored.
graph cross_entropy(logits: f32[rows, classes], target: i64[rows]) {
  loss = cross_entropy(logits, target)
  return loss
}
