exports_files([".clang-tidy"])

exports_files(
    ["docs/operators.md"],
    visibility = ["//ir:__pkg__"],
)
