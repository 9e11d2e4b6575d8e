# What version 3 adds: branches, loops, and sizes that come from data.
graph control(x: i32[n], most: i64[]) {
  k: size = most
  twice = graph (v: i32[n], t: size) { return v * 2, sum(v) + t }
  last, sums = for(x, body=twice, carried=1, count=k, defines=t)
  grow = graph (v: i32[length], i: size) { return sum(v) < 10, concat(v, v) }
  long = while(true, x, body=grow, defines=[i, length])
  y = if(sum(x) > 0, last, then=graph (v: i32[n]) { return -v }, else=graph (v: i32[n]) { return v })
  return y, sums, long, places: nonzero(x, defines=count)
}
