graph rms_norm(x: f32[rows, 64], w: f32[64]) {
  y = x * rsqrt(mean(x * x, axis=-1, keepdim=true) + 1e-6) * w
  return y
}
