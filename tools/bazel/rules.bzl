"""The macros that Ferrite's own BUILD files use."""

load("@rules_cc//cc:defs.bzl", "CcInfo", "cc_binary", "cc_library", "cc_test")
load(":precompiled_header.bzl", "precompiled_header")

# Contraction would make results depend on the compiler's choice of FMAs.
# Sizes and axes are signed here, and are compared with the sizes of containers.
# Nothing replaces Ferrite's functions at run time, so they may be inlined.
_COPTS = ["-fno-exceptions", "-ffp-contract=off", "-Wno-sign-compare", "-fno-semantic-interposition"]

# A test's own code is compiled far more often than its speed matters.
_TEST_COPTS = ["-O0", "-U_FORTIFY_SOURCE"]

def _precompiled(kind):
    """Returns the flags and the dependencies for the header of that kind."""

    def if_enabled(items):
        return select({Label(":precompiles"): items, "//conditions:default": []})

    return struct(
        copts = if_enabled(["-includeprecompiled_{}.h".format(kind), "-Winvalid-pch"]),
        deps = if_enabled([Label(":precompiled_" + kind)]),
    )

def ferrite_precompiled_header(name, is_for_tests = False, **kwargs):
    """The header `name`.h, precompiled with the flags of the macros below."""
    precompiled_header(
        name = name,
        src = name + ".h",
        copts = _COPTS + (_TEST_COPTS if is_for_tests else []),
        tags = ["manual"],
        testonly = is_for_tests,
        **kwargs
    )

def ferrite_core_library(name, copts = [], **kwargs):
    """A cc_library whose headers are included as "ferrite/<package>/<file>".

    It goes without the precompiled header. That suits code with flags of its own,
    and code that libraries compiled ahead of time link: the header's <iostream>
    would add 700 kB to a static program.
    """
    cc_library(
        name = name,
        copts = _COPTS + copts,
        include_prefix = "ferrite",
        linkstatic = True,
        strip_include_prefix = "/",
        **kwargs
    )

def ferrite_cc_library(name, copts = [], implementation_deps = [], **kwargs):
    """A ferrite_core_library whose sources start with the precompiled header."""
    header = _precompiled("library") if "srcs" in kwargs else struct(copts = [], deps = [])
    ferrite_core_library(
        name = name,
        copts = header.copts + copts,
        implementation_deps = implementation_deps + header.deps,
        **kwargs
    )

def ferrite_cc_binary(name, copts = [], deps = [], **kwargs):
    """A cc_binary with Ferrite's compiler flags."""
    header = _precompiled("library")
    cc_binary(
        name = name,
        copts = _COPTS + header.copts + copts,
        deps = deps + header.deps + [Label(":libstdcxx_compat")],
        **kwargs
    )

def ferrite_cc_test(name, copts = _TEST_COPTS, deps = [], size = "small", **kwargs):
    """A GoogleTest and GoogleMock test, unoptimised unless `copts` is given."""
    header = _precompiled("test" if copts == _TEST_COPTS else "library")
    cc_test(
        name = name,
        copts = _COPTS + header.copts + copts,
        size = size,
        visibility = ["//visibility:private"],
        deps = deps + header.deps + [Label(":test_main")],
        **kwargs
    )

def _protoc_impl(ctx):
    stem = "{}/ferrite/{}/{}".format(
        ctx.label.name,
        ctx.label.package,
        ctx.file.src.basename.removesuffix(".proto"),
    )
    header = ctx.actions.declare_file(stem + ".pb.h")
    source = ctx.actions.declare_file(stem + ".pb.cc")
    root = "/".join([part for part in [ctx.file.src.root.path, ctx.label.workspace_root] if part])
    ctx.actions.run(
        executable = ctx.executable._protoc,
        arguments = [
            "-Iferrite=" + (root or "."),
            "--cpp_out=" + header.dirname.removesuffix("/ferrite/" + ctx.label.package),
            ctx.file.src.path,
        ],
        inputs = [ctx.file.src] + ctx.files.imports,
        outputs = [header, source],
        mnemonic = "Protoc",
    )
    return DefaultInfo(files = depset([header, source]))

_protoc = rule(
    implementation = _protoc_impl,
    attrs = {
        "imports": attr.label_list(allow_files = [".proto"]),
        "src": attr.label(allow_single_file = [".proto"]),
        "_protoc": attr.label(
            allow_files = True,
            cfg = "exec",
            default = "//third_party:protoc",
            executable = True,
        ),
    },
)

def ferrite_proto_library(name, src, imports = [], deps = [], **kwargs):
    """The C++ classes of `src`, included as "ferrite/<package>/<stem>.pb.h".

    Args:
      name: The library.
      src: A .proto file.
      imports: The .proto files that it imports.
      deps: Their libraries.
      **kwargs: Passed to the library.
    """
    _protoc(name = name + "_pb", src = src, imports = imports)
    cc_library(
        name = name,
        srcs = [name + "_pb"],
        copts = _COPTS,
        includes = [name + "_pb"],
        linkstatic = True,
        deps = deps + [Label("@com_google_protobuf//:protobuf")],
        **kwargs
    )

def _include_path(file):
    """Returns what follows #include to reach `file`."""
    owner = file.owner
    path = (owner.package + "/" + owner.name).removeprefix("/")
    if owner.workspace_name == Label("//:BUILD.bazel").workspace_name:
        return "ferrite/" + path
    return path.removeprefix("include/")

def _files_or_headers(target):
    if CcInfo in target:
        return target[CcInfo].compilation_context.headers
    return target.files

def _embed_impl(ctx):
    files = depset(transitive = [_files_or_headers(src) for src in ctx.attr.srcs]).to_list()
    args = ctx.actions.args()
    args.add_all([ctx.attr.function, ctx.outputs.header, ctx.outputs.source])
    for file in sorted(files, key = _include_path):
        args.add(_include_path(file), file)
    ctx.actions.run(
        executable = ctx.executable._script,
        arguments = [args],
        inputs = files,
        outputs = [ctx.outputs.header, ctx.outputs.source],
        mnemonic = "Embed",
        use_default_shell_env = True,
    )

_embed = rule(
    implementation = _embed_impl,
    attrs = {
        "function": attr.string(),
        "header": attr.output(),
        "source": attr.output(),
        "srcs": attr.label_list(allow_files = True),
        "_script": attr.label(
            allow_single_file = True,
            cfg = "exec",
            default = ":embed.sh",
            executable = True,
        ),
    },
)

def ferrite_embed(name, srcs, function, **kwargs):
    """A library that holds text files, such as the headers that kernels include.

    Its header "ferrite/<package>/<name>.h" declares

        absl::Span<const ferrite::EmbeddedFile> <function>();

    which lists the files in the order of their include paths.

    Args:
      name: The library and its header.
      srcs: The files. A cc_library stands for its headers.
      function: A qualified name, such as "ferrite::cpu::KernelHeaders".
      **kwargs: Passed to the library.
    """
    _embed(
        name = name + "_embed",
        srcs = srcs,
        function = function,
        header = name + ".h",
        source = name + ".cc",
    )
    ferrite_cc_library(
        name = name,
        srcs = [name + ".cc"],
        hdrs = [name + ".h"],
        deps = [
            Label("//codegen:embedded_file"),
            Label("@abseil-cpp//absl/types:span"),
        ],
        **kwargs
    )
