# A reduction down columns, where each lane of a vector has a channel to itself.
graph channel_moments(x: f32[batch, 14, 14, 96]) {
  variance, average = var_mean(x, axis=[0, 1, 2], correction=0)
  return variance, average
}
