"""Finds the CUDA toolkit in $CUDA_HOME or /usr/local/cuda. It may be missing."""

def _nvrtc_libraries(ctx, home):
    """Returns NVRTC and its built-ins, under the names that are opened."""
    for folder in [ctx.path(home + "/lib64"), ctx.path(home + "/lib")]:
        libraries = [
            path
            for path in (folder.readdir() if folder.exists else [])
            for stem, dots in [("libnvrtc.so.", 2), ("libnvrtc-builtins.so.", 3)]
            if path.basename.startswith(stem) and path.basename.count(".") == dots
        ]
        if libraries:
            return libraries
    return []

def _cuda_repository_impl(ctx):
    home = ctx.getenv("CUDA_HOME") or "/usr/local/cuda"
    headers = {name: ctx.path(home + "/include/" + name) for name in ["cuda.h", "nvrtc.h"]}
    for path in headers.values():
        ctx.watch(path)
    found = all([path.exists for path in headers.values()])
    if found:
        ctx.symlink(home + "/include", "include")
        for library in _nvrtc_libraries(ctx, home):
            ctx.symlink(library, "lib/" + library.basename)
    ctx.template(
        "BUILD",
        Label("//third_party:cuda.BUILD"),
        {"%{state}": "found" if found else "missing"},
    )

cuda_repository = repository_rule(implementation = _cuda_repository_impl)
