# Rotary position embedding: a transpose and a concatenation inside arithmetic.
graph rotary(q: f32[tokens, 8, 128], cosines: f32[tokens, 128],
             sines: f32[tokens, 128]) {
  heads = transpose(q, axes=[0, 1])
  turned = concat(-slice(heads, axis=2, start=64),
                  slice(heads, axis=2, stop=64), axis=2)
  y = heads * cosines + turned * sines
  return y
}
