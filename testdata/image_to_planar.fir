# Interleaved bytes to planes of floats: a cast and a very narrow transpose.
graph image_to_planar(image: u8[batch, 56, 56, 3]) {
  centre = f32[3] {0.485, 0.456, 0.406}
  spread = f32[3] {0.229, 0.224, 0.225}
  planes = permute((image / 255 - centre) / spread, [0, 3, 1, 2])
  return planes
}
