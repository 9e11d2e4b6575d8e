# A lookup fused into the reduction that consumes it.
graph embedding_layer_norm(ids: i64[batch, 16], table: f32[1000, 256],
                           positions: f32[16, 256]) {
  y = layer_norm(embedding(table, ids) + positions)
  return y
}
