"""Runs clang-tidy as build actions, so that Bazel's caches serve its results.

The output group "clang_tidy" checks every source, and a group named after a
file's path checks that file. A header is checked in the sources that include it.
"""

load("@bazel_tools//tools/cpp:toolchain_utils.bzl", "find_cpp_toolchain", "use_cpp_toolchain")
load("@rules_cc//cc:defs.bzl", "CcInfo", "cc_common")

_TRIPLE = "x86_64-conda-linux-gnu"
_STANDARDS = {"c": "-std=c11", "cc": "-std=c++20"}

def _prefix(ctx):
    """Clang and the C++ library lie in the environment, as the compiler does."""
    return find_cpp_toolchain(ctx).compiler_executable.rpartition("/bin/")[0]

def _flags(prefix, language):
    return [
        _STANDARDS[language],
        "-w",
        "--target=" + _TRIPLE,
        "--gcc-toolchain=" + prefix,
        "--sysroot={}/{}/sysroot".format(prefix, _TRIPLE),
        "-D_GLIBCXX_CHRONO_IO_H",  # as in precompiled_library.h
    ]

def _clang_header_impl(ctx):
    prefix = _prefix(ctx)
    compiled = ctx.actions.declare_file(ctx.label.name + ".pch")
    args = ctx.actions.args()
    args.add_all(_flags(prefix, "cc") + ["-fno-exceptions", "-fpch-instantiate-templates"])

    # For each source, clang-tidy walks all that is precompiled, though it reports
    # nothing there.
    args.add_all(["-Xclang", "-skip-function-bodies"])
    args.add_all(ctx.attr.includes, before_each = "-include")
    args.add_all(["-isystem", prefix + "/include", "-x", "c++-header", "/dev/null", "-o", compiled])
    ctx.actions.run(
        executable = prefix + "/bin/clang-22",
        arguments = [args],
        outputs = [compiled],
        mnemonic = "PrecompileHeader",
    )
    return DefaultInfo(files = depset([compiled]))

clang_header = rule(
    doc = "Headers of the environment, precompiled for clang-tidy.",
    implementation = _clang_header_impl,
    attrs = {"includes": attr.string_list()},
    toolchains = use_cpp_toolchain(),
)

def _check(ctx, source, context):
    prefix = _prefix(ctx)
    copts = ctx.rule.attr.copts
    precompiled = [
        getattr(ctx.file, "_{}_header".format(kind))
        for kind in ["library", "test"]
        if "-includeprecompiled_{}.h".format(kind) in copts and source.extension == "cc"
    ]
    stamp = ctx.actions.declare_file("_tidy/{}/{}.ok".format(ctx.label.name, source.short_path))
    args = ctx.actions.args()
    args.add_all([stamp, prefix + "/bin/clang-tidy", "--quiet"])
    args.add(ctx.file._config, format = "--config-file=%s")
    args.add_all([source, "--"] + _flags(prefix, source.extension))
    args.add_all([flag for flag in copts if not flag.startswith(("-include", "-O"))])

    # Highway would repeat a file for each instruction set.
    args.add("-DHWY_COMPILE_ONLY_STATIC")
    args.add_all(precompiled, before_each = "-include-pch")
    args.add_all(context.defines, format_each = "-D%s")
    args.add_all(ctx.rule.attr.local_defines, format_each = "-D%s")
    args.add_all(context.includes, before_each = "-I")
    args.add_all(context.quote_includes, before_each = "-iquote")
    args.add_all(context.system_includes, before_each = "-isystem")
    ctx.actions.run(
        executable = ctx.executable._script,
        arguments = [args],
        inputs = depset([source, ctx.file._config] + precompiled, transitive = [context.headers]),
        outputs = [stamp],
        mnemonic = "ClangTidy",
        progress_message = "Running clang-tidy on " + source.short_path,
        use_default_shell_env = True,
    )
    return stamp

def _clang_tidy_impl(target, ctx):
    if ctx.rule.kind not in ["cc_binary", "cc_library", "cc_test"]:
        return []
    context = cc_common.merge_compilation_contexts(compilation_contexts = [
        dep[CcInfo].compilation_context
        for dep in [target] + getattr(ctx.rule.attr, "implementation_deps", [])
    ])
    groups = {
        source.short_path: [_check(ctx, source, context)]
        for source in ctx.rule.files.srcs
        if source.is_source and source.extension in _STANDARDS
    }
    stamps = [group[0] for group in groups.values()]
    for header in getattr(ctx.rule.files, "hdrs", []):
        groups[header.short_path] = stamps
    return [OutputGroupInfo(clang_tidy = stamps, **groups)]

clang_tidy = aspect(
    implementation = _clang_tidy_impl,
    attrs = {
        "_config": attr.label(allow_single_file = True, default = "//:.clang-tidy"),
        "_library_header": attr.label(allow_single_file = True, default = ":clang_library_header"),
        "_test_header": attr.label(allow_single_file = True, default = ":clang_test_header"),
        "_script": attr.label(
            allow_single_file = True,
            cfg = "exec",
            default = ":clang_tidy.sh",
            executable = True,
        ),
    },
    toolchains = use_cpp_toolchain(),
)
