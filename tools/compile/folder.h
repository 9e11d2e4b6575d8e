// Makes a library's files into a folder that builds without Ferrite.

#ifndef FERRITE_TOOLS_COMPILE_FOLDER_H_
#define FERRITE_TOOLS_COMPILE_FOLDER_H_

#include "ferrite/tools/compile/files.h"
#include "ferrite/tools/compile/options.h"

namespace ferrite::aot {

// Adds to the result of GenerateLibrary the runtime's sources, the headers that
// kernels include, NAME.cmake and NAME.mk. Libraries of different names can
// share one folder.
void AddRuntimeAndBuildFiles(const LibraryOptions& options, Files& files);

}  // namespace ferrite::aot

#endif  // FERRITE_TOOLS_COMPILE_FOLDER_H_
