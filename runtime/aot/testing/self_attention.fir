# At the default hint, Hopper pipelines both templates. The PTX uses `mma`.
graph self_attention(x: bf16[batch, 136, 256], w: bf16[64, 256]) {
  q = linear(x, w) / 16
  return attention(q, q, q, causal=true)
}
