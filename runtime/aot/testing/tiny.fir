# Next to no work, under names that would break careless C++.
graph "*/\n#error tiny\\"("class": f32["n\\"], "2 \"x\"??/\n": f32["n\\"],
                         "{class}": size) {
  require "{class}" >= 1, "\"{id}\"\n"
  return EOF: "class" * "{class}" + "2 \"x\"??/\n"
}
