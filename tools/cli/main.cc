#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <new>
#include <string>
#include <vector>

#include "ferrite/tools/cli/command.h"

int main(int argc, char** argv) {
  // `bazel run` starts a program away from where the user typed its paths.
  const char* directory = std::getenv("BUILD_WORKING_DIRECTORY");
  if (directory != nullptr && chdir(directory) != 0) {
    std::perror("ferrite: cannot enter BUILD_WORKING_DIRECTORY");
    return 2;
  }
  const std::vector<std::string> words(argv + 1, argv + argc);
  try {
    return ferrite::cli::RunCommand(words, std::cout, std::cerr);
  } catch (const std::bad_alloc&) {
    std::fputs("ferrite: there is not enough memory\n", stderr);
    std::fflush(stdout);
    // The frames that were left ran no destructors, so nothing else may run.
    std::_Exit(2);
  }
}
