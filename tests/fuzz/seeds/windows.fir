graph windows(x: bf16[n, 4, 8, 8], w: bf16[4, 2, 3, 3], q: f16[2, 3, 5, 4]) {
  a = conv(x, w, stride=[2, 1], groups=2, padding=[1, 1], dilation=[1, 2])
  b = conv_transpose(x, w, stride=2, output_padding=1, padding=1)
  c = avg_pool(x, kernel=[2, 3], stride=[2, 2], ceil=true, padding=1)
  d, at = max_pool_with_index(x, kernel=[2, 2], dilation=2)
  e = group_norm(x, groups=2, eps=1e-3)
  f = matmul(q, transpose(q)) ** 3
  return a, b, c, d, at, e, f, attention(q, q, q, causal=true, scale=0.5)
}
