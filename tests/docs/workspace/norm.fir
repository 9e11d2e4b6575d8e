# The mistake is on purpose.
graph norm(x: bf16[rows, 4096]) {
  wide = cast(x, f32)
  scale = rsqrt(mean(wdie * wide, axis=-1, keepdim=true))
  return wide * scale
}
