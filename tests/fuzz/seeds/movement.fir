graph movement(x: f32[n, 6], ids: i64[3], key: i64[]) {
  a = window(x, start=[0, 1], step=[1, 2], shape=[n, 3])
  b = pad(a, 0.5, before=[1, 0], after=[0, 2])
  c = strided(x, shape=[2, 2], strides=[3, 1], offset=1)
  d = concat(slice(x, axis=1, start=1, stop=-1, step=2), flip(x, axis=[1]), axis=1)
  e = scatter_add(x, gather(x, ids, axes=[0], wrap=true), ids, axes=[0])
  values, places = top_k(x, k=2, axis=1)
  r = random_integer(key, shape=[4], low=0, high=9) + arange(stop=8, start=0, step=2)
  return b, c, d, e, values, places, r, dropout(x, key, p=0.25), polar(x, x)
}
