#include "ferrite/runtime/jit/subprocess.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "ferrite/ir/file_io.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite::jit {
namespace {

// Errors in templates run to megabytes, and the first is the one that matters.
constexpr size_t kMaxQuotedBytes = 8 << 10;

// Where the program holds its end of the lifeline.
constexpr int kLifelineFile = 3;

// Has the kernel kill `group` when nobody can write to a pipe any more. A
// terminal's Ctrl-C does not reach the group, and a library handles no signals.
void KillOnHangUp(int read_end, pid_t group) {
  fcntl(read_end, F_SETOWN, -group);
  fcntl(read_end, F_SETSIG, SIGKILL);
  fcntl(read_end, F_SETFL, O_ASYNC);
}

std::vector<char*> NullTerminated(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

absl::Status CannotRun(std::string_view program, int error) {
  return absl::UnavailableError(absl::StrCat(
      "cannot run ", program, ": ", std::generic_category().message(error)));
}

}  // namespace

std::vector<std::string> Subprocess::CopyEnvironment() {
  std::vector<std::string> copy;
  for (char** at = environ; at != nullptr && *at != nullptr; ++at)
    copy.emplace_back(*at);
  return copy;
}

absl::StatusOr<Subprocess> Subprocess::Start(
    std::vector<std::string> command, std::vector<std::string> environment,
    std::filesystem::path log) {
  std::erase_if(environment, [](std::string_view variable) {
    return variable.starts_with("TMPDIR=");
  });
  environment.push_back(absl::StrCat("TMPDIR=", log.parent_path().native()));
  const std::vector<char*> arguments = NullTerminated(command),
                           variables = NullTerminated(environment);

  int lifeline[2];
  if (pipe2(lifeline, O_CLOEXEC) != 0) return CannotRun(command[0], errno);

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, lifeline[0], kLifelineFile);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY,
                                   0);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, log.c_str(),
                                   O_WRONLY | O_CREAT | O_TRUNC,
                                   S_IRUSR | S_IWUSR);
  posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);

  // It leads a process group, so that its children can be killed with it.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);

  pid_t process = 0;
  const int error = posix_spawn(&process, arguments[0], &files, &attributes,
                                arguments.data(), variables.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error == 0) KillOnHangUp(lifeline[0], process);
  close(lifeline[0]);
  if (error != 0) {
    close(lifeline[1]);
    return CannotRun(command[0], error);
  }
  return Subprocess(process, lifeline[1], std::move(command[0]),
                    std::move(log));
}

Subprocess::~Subprocess() {
  if (lifeline_ >= 0) close(lifeline_);
  if (process_ == 0) return;
  kill(-process_, SIGKILL);
  while (waitpid(process_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

// Polls, because a library must leave signals alone. If the host ignores
// SIGCHLD, waitpid fails once the program has ended, and that reads as success.
absl::StatusOr<std::string> Subprocess::Wait(
    absl::Duration timeout, absl::FunctionRef<absl::Status()> on_wait) {
  const absl::Time deadline = absl::Now() + timeout;
  int status = 0;
  while (waitpid(process_, &status, WNOHANG) == 0) {
    if (absl::Now() > deadline) {
      return absl::DeadlineExceededError(absl::StrCat(
          program_, " did not finish in ", absl::FormatDuration(timeout)));
    }
    FERRITE_RETURN_IF_ERROR(on_wait());
    absl::SleepFor(absl::Milliseconds(1));
  }
  process_ = 0;
  std::string output = ReadFile(log_.native()).value_or("");
  output.resize(std::min(output.size(), kMaxQuotedBytes));
  if (status == 0) return output;
  return absl::InternalError(absl::StrCat(
      program_,
      WIFEXITED(status) ? " failed with status " : " was killed by signal ",
      WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status), ":\n",
      output));
}

}  // namespace ferrite::jit
