graph drift(x: f32[n, 64], w: f32[64]) {
  h = rms_norm(x, w)
  y = exp(h * 4)
  return y
}
