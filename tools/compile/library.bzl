"""Compiles a graph ahead of time. Load this through //tools:defs.bzl."""

load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")

_ISAS = ["avx512", "avx2", "baseline"]

def _generate_impl(ctx):
    compiler = ctx.attr.exec_compiler or ctx.attr.target_compiler
    args = ctx.actions.args()
    args.add_all(["compile", ctx.file.src, "--no-runtime"])
    args.add("--output", ctx.outputs.outs[0].dirname)
    args.add("--weights-folder", ctx.outputs.outs[0].short_path.rpartition("/")[0] or ".")
    args.add_all(ctx.attr.flags)
    args.add_all(ctx.files.tuning, before_each = "--tuning")
    constants = []
    for target, input_name in ctx.attr.constants.items():
        constants += target.files.to_list()
        args.add("--constant={}={}".format(input_name, constants[-1].path))

    # NVRTC is an input, so that no cache mixes the work of two releases.
    nvrtc = ctx.files.nvrtc
    ctx.actions.run(
        executable = compiler[DefaultInfo].files_to_run,
        arguments = [args],
        env = {"CUDA_HOME": nvrtc[0].dirname + "/.."} if nvrtc else {},
        inputs = [ctx.file.src] + ctx.files.external_data + ctx.files.tuning + constants + nvrtc,
        outputs = ctx.outputs.outs,
        mnemonic = "FerriteCompile",
        progress_message = "Compiling the graph %{input}",
    )

_generate = rule(
    implementation = _generate_impl,
    attrs = {
        "constants": attr.label_keyed_string_dict(allow_files = [".npy"]),
        "exec_compiler": attr.label(cfg = "exec", executable = True),
        "external_data": attr.label_list(allow_files = True),
        "flags": attr.string_list(),
        "nvrtc": attr.label(allow_files = True, cfg = "exec"),
        "outs": attr.output_list(),
        "src": attr.label(allow_single_file = [".fir", ".firb", ".fird", ".onnx"], mandatory = True),
        "target_compiler": attr.label(cfg = "target", executable = True),
        "tuning": attr.label(allow_single_file = True),
    },
)

def _compiler(in_target_configuration):
    """Returns the command for exactly one of _generate's two attributes."""
    command = Label("//tools:ferrite")
    return select({
        Label(":native_compiler"): command if in_target_configuration else None,
        "//conditions:default": None if in_target_configuration else command,
    })

def _flags(name, device, namespace, sizes, cores, isas, architectures):
    flags = ["--name=" + name, "--device=" + device]
    flags += ["--namespace=" + namespace] if namespace else []
    flags += ["--size={}={}".format(size, value) for size, value in sizes.items()]
    flags += ["--isa=" + isa for isa in isas]
    flags += ["--arch=" + architecture for architecture in architectures]
    return flags + ([] if cores == None else ["--cores={}".format(cores)])

def ferrite_library(
        name,
        src,
        external_data = [],
        device = "cpu",
        namespace = "",
        sizes = {},
        cores = None,
        isas = [],
        architectures = [],
        tuning = None,
        weights_in_file = False,
        fixed_sizes = {},
        fixed_inputs = {},
        examples = {},
        visibility = None,
        tags = [],
        target_compatible_with = [],
        **kwargs):
    """Turns a graph into a cc_library with the header "<package>/<name>.h".

    Also defines the binary `<name>_benchmark`, which wildcards leave out.

    Args:
      name: The library. Its class is this in CamelCase.
      src: A .fir, .firb or .onnx file, or a .fird dump, which also gives the sizes.
      external_data: The files in which an ONNX model or a dump keeps its weights.
      device: "cpu" or "cuda".
      namespace: The class's namespace, such as "models::vision".
      sizes: Typical values of symbolic sizes, by name, to tune and benchmark for.
      cores: For a CPU, the number of cores to plan for; 16 by default.
      isas: For a CPU, some of "avx512", "avx2" and "baseline"; all by default.
      architectures: For CUDA, the cubins to embed; ["sm_80", "sm_90"] by default.
      tuning: A file that `ferrite tune` wrote.
      weights_in_file: Whether to leave the weights in <name>.firw, among the runfiles,
        and not link them. They stay there anyway if they exceed 2 GB.
      fixed_sizes: Values of symbolic sizes, by name, that become constants.
      fixed_inputs: For inputs that become constants, by name, a .npy file each.
      examples: For an ONNX model: shapes, by input, that the library must accept.
      visibility: Of the library and its benchmark.
      tags: For every target.
      target_compatible_with: For every target. CUDA also needs the toolkit.
      **kwargs: Other attributes that all rules have, such as `testonly`.
    """
    if device not in ["cpu", "cuda"]:
        fail('device must be "cpu" or "cuda", not ' + repr(device))
    is_cpu = device == "cpu"
    if not is_cpu:
        target_compatible_with = target_compatible_with + select({
            Label("@ferrite_cuda//:available"): [],
            "//conditions:default": [Label("@platforms//:incompatible")],
        })
    common = dict(kwargs, target_compatible_with = target_compatible_with)
    private = dict(common, tags = tags + ["manual"], visibility = ["//visibility:private"])

    variants = (isas or _ISAS) if is_cpu else []
    sources = [name + ".cc"] + ["{}.{}.cc".format(name, isa) for isa in variants]
    others = [".h", ".flags", ".data.S", ".data.bin", ".firw", ".benchmark.cc"]
    _generate(
        name = name + "_files",
        src = src,
        external_data = external_data,
        constants = {file: input_name for input_name, file in fixed_inputs.items()},
        outs = sources + [name + suffix for suffix in others],
        exec_compiler = _compiler(in_target_configuration = False),
        flags = _flags(name, device, namespace, sizes, cores, isas, architectures) +
                ["--fix={}={}".format(size, value) for size, value in fixed_sizes.items()] +
                ["--example={}={}".format(key, ",".join([str(n) for n in shape])) for key, shape in examples.items()] +
                (["--weights-in-file"] if weights_in_file else []),
        nvrtc = None if is_cpu else Label("@ferrite_cuda//:nvrtc"),
        target_compiler = _compiler(in_target_configuration = True),
        tuning = tuning,
        **private
    )
    cc_library(
        name = name + "_data",
        srcs = [name + ".data.S"],
        additional_compiler_inputs = [name + ".data.bin"],
        copts = ["""'-DFERRITE_DATA_FILE="$(execpath {}.data.bin)"'""".format(name)],
        linkstatic = True,
        **private
    )
    cc_library(
        name = name,
        srcs = sources,
        hdrs = [name + ".h"],
        additional_compiler_inputs = [name + ".flags"],
        copts = ["@$(execpath {}.flags)".format(name)],
        data = [name + ".firw"],
        implementation_deps = [
            name + "_data",
            Label("//runtime/aot:{}_library".format(device)),
        ],
        linkstatic = True,
        tags = tags,
        # A header that has a system header's name looks for this file.
        textual_hdrs = [name + ".flags"],
        visibility = visibility,
        deps = [Label("//runtime/aot:library")],
        **common
    )
    cc_binary(
        name = name + "_benchmark",
        srcs = [name + ".benchmark.cc"],
        tags = tags + ["manual"],
        visibility = visibility,
        deps = [name, Label("//runtime/aot:benchmark")],
        **common
    )
