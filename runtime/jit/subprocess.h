// Runs another program, with no shell in between. It and its children end with
// this process, however that ends.

#ifndef FERRITE_RUNTIME_JIT_SUBPROCESS_H_
#define FERRITE_RUNTIME_JIT_SUBPROCESS_H_

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace ferrite::jit {

class Subprocess {
 public:
  // `command[0]` is the program's path. What it prints goes to the file `log`,
  // and its temporary files go beside that.
  static absl::StatusOr<Subprocess> Start(std::vector<std::string> command,
                                          std::vector<std::string> environment,
                                          std::filesystem::path log);

  // This process's. Another thread must not read the original, which may
  // change.
  static std::vector<std::string> CopyEnvironment();

  Subprocess(Subprocess&& other) noexcept
      : process_(std::exchange(other.process_, 0)),
        lifeline_(std::exchange(other.lifeline_, -1)),
        program_(std::move(other.program_)),
        log_(std::move(other.log_)) {}

  // Kills the program and its children, if they are still running.
  ~Subprocess();

  // Returns the start of what the program printed, or if it failed, an error
  // that holds that. Call it once. It calls `on_wait` every millisecond or so,
  // and returns at once with any error of that.
  absl::StatusOr<std::string> Wait(absl::Duration timeout,
                                   absl::FunctionRef<absl::Status()> on_wait);

 private:
  Subprocess(pid_t process, int lifeline, std::string program,
             std::filesystem::path log)
      : process_(process),
        lifeline_(lifeline),
        program_(std::move(program)),
        log_(std::move(log)) {}

  pid_t process_;  // 0 once it has ended
  int lifeline_;   // a file whose closing kills the program's group
  std::string program_;
  std::filesystem::path log_;
};

}  // namespace ferrite::jit

#endif  // FERRITE_RUNTIME_JIT_SUBPROCESS_H_
