// The typed class through which a program calls a library.

#ifndef FERRITE_TOOLS_COMPILE_INTERFACE_WRITER_H_
#define FERRITE_TOOLS_COMPILE_INTERFACE_WRITER_H_

#include <string>

#include "ferrite/ir/graph.h"
#include "ferrite/tools/compile/options.h"
#include "ferrite/tools/compile/variants.h"

namespace ferrite::aot {

// NAME.h and NAME.cc.
std::string InterfaceHeader(const Graph& graph, const LibraryOptions& options,
                            const Variants& variants);
std::string InterfaceSource(const Graph& graph, const LibraryOptions& options,
                            const Variants& variants);

}  // namespace ferrite::aot

#endif  // FERRITE_TOOLS_COMPILE_INTERFACE_WRITER_H_
