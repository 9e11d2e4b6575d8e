# Has a lookup, a constant, a strided output, and a sum that needs a workspace.
graph classify(ids: i64[n], table: f32[words, 11]) {
  bias = f32[11] {0, 0.125, 0.25, 0.375, 0.5, 0.625, 0.75, 0.875, 1, 1.125, 1.25}
  logits = embedding(table, ids) + bias
  chances = softmax(logits, axis=-1)
  best = argmax(logits, axis=-1)
  total = sum(tanh(logits))
  return chances order [1, 0], best, total
}
