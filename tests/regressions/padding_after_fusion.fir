# The padded load has the very address of the store before it, but still gives zeros.
graph padding_after_fusion(x: f32[4, 8]) {
  y = exp(x)
  return y, pad(slice(y, axis=0, step=2), 0.0, before=[0, 0], after=[0, 8])
}
