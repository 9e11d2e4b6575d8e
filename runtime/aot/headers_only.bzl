"""Takes a library's headers, and leaves what it links."""

load("@rules_cc//cc:defs.bzl", "CcInfo")

def _headers_only_impl(ctx):
    return CcInfo(compilation_context = ctx.attr.library[CcInfo].compilation_context)

headers_only = rule(
    implementation = _headers_only_impl,
    attrs = {"library": attr.label(providers = [CcInfo])},
    provides = [CcInfo],
)
