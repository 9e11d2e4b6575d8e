# Root-mean-square normalisation, for any number of rows.
graph rms_norm(x: bf16[rows, 4096], w: bf16[4096]) {
  wide = cast(x, f32)
  scale = rsqrt(mean(wide * wide, axis=-1, keepdim=true) + 1e-6)
  return cast(wide * scale, bf16) * w
}
