#include <optional>
#include <sstream>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "ferrite/codegen_cpu/isa.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/tools/cli/command_line.h"
#include "ferrite/tools/cli/job.h"
#include "ferrite/tools/cli/library_writer.h"
#include "ferrite/tools/cli/model_flags.h"
#include "ferrite/tools/cli/output_guard.h"
#include "ferrite/tools/cli/subcommands.h"
#include "ferrite/tools/compile/folder.h"
#include "ferrite/tools/compile/generator.h"

namespace ferrite::cli {
namespace {

constexpr Flag kOutputFlag = {"--output", "DIR", "the folder to write to",
                              "-o"};
constexpr Flag kNameFlag = {"--name", "NAME",
                            "of the files and class (default: the graph's)"};
constexpr Flag kNamespaceFlag = {"--namespace", "A::B",
                                 "of the class (default: the global one)"};
constexpr Flag kCoresFlag = {"--cores", "N",
                             "the CPU cores to plan for (default: 16)"};
constexpr Flag kIsasFlag = {
    "--isa", "NAME",
    "avx512, avx2 or baseline; may be repeated (default: all)"};
constexpr Flag kArchFlag = {
    "--arch", "sm_NN", "a cubin to embed; may be repeated (default: 80, 90)"};
constexpr Flag kNoRuntimeFlag = {"--no-runtime", "",
                                 "leave out the runtime and the build files"};
constexpr Flag kWeightsInFileFlag = {
    "--weights-in-file", "", "leave the weights in NAME.firw, unlinked"};
constexpr Flag kWeightsFolderFlag = {"--weights-folder", "DIR",
                                     "where a running program finds NAME.firw"};

constexpr int kMaxCores = 4096;

absl::Status ReadCpu(const CommandLine& line, aot::LibraryOptions& options) {
  if (const std::optional<std::string> text = line.Text(kCoresFlag)) {
    if (!absl::SimpleAtoi(*text, &options.cores) || options.cores < 1 ||
        options.cores > kMaxCores) {
      return BadValue(kCoresFlag, absl::StrCat("1 to ", kMaxCores), *text);
    }
  }
  if (line.Has(kIsasFlag)) options.isas.clear();
  for (const std::string& text : line.All(kIsasFlag)) {
    const std::optional<cpu::Isa> isa = cpu::IsaFromName(text);
    if (!isa) return BadValue(kIsasFlag, "avx512, avx2 or baseline", text);
    options.isas.insert(*isa);
  }
  return absl::OkStatus();
}

absl::Status ReadGpu(const CommandLine& line, aot::LibraryOptions& options) {
  if (line.Has(kArchFlag)) options.architectures.clear();
  for (const std::string& text : line.All(kArchFlag)) {
    std::string_view digits = text;
    int capability = 0;
    if (!absl::ConsumePrefix(&digits, "sm_") ||
        !absl::SimpleAtoi(digits, &capability)) {
      return BadValue(kArchFlag, "an architecture such as sm_90", text);
    }
    options.architectures.insert(capability);
  }
  return absl::OkStatus();
}

absl::Status ReadMachine(const CommandLine& line,
                         aot::LibraryOptions& options) {
  const bool is_cpu = options.device == Device::kCpu;
  for (const Flag* flag : {&kCoresFlag, &kIsasFlag, &kArchFlag}) {
    if (line.Has(*flag) && is_cpu == (flag == &kArchFlag)) {
      return absl::InvalidArgumentError(absl::StrCat(
          flag->name, " needs --device ", is_cpu ? "cuda" : "cpu"));
    }
  }
  return is_cpu ? ReadCpu(line, options) : ReadGpu(line, options);
}

absl::StatusOr<Outcome> CompileLibrary(const CommandLine& line,
                                       Console console) {
  const std::string folder = line.Text(kOutputFlag).value_or("");
  if (folder.empty()) return absl::InvalidArgumentError("compile needs -o DIR");
  // The header states the sizes that were assumed, so builds can stay quiet.
  std::ostringstream notes;
  FERRITE_ASSIGN_OR_RETURN(const Job job,
                           Job::Load(line, {console.out, notes}));
  aot::LibraryOptions options = {.device = job.compile.device,
                                 .schedule = job.compile.schedule};
  // A dump's own hints may leave sizes out, but its call binds them all.
  for (const auto& [name, value] : job.run.sizes)
    options.schedule.size_hints[name] = value;
  FERRITE_RETURN_IF_ERROR(ReadMachine(line, options));
  options.weights_in_file = line.Has(kWeightsInFileFlag);
  if (const std::optional<std::string> where = line.Text(kWeightsFolderFlag))
    options.weights_folder = *where + "/";
  FERRITE_ASSIGN_OR_RETURN(
      options.names,
      aot::LibraryNames::Create(
          line.Text(kNameFlag).value_or(aot::Identifier(job.graph.name)),
          line.Text(kNamespaceFlag).value_or("")));
  FERRITE_ASSIGN_OR_RETURN(aot::GeneratedLibrary library,
                           aot::GenerateLibrary(job.graph, options));
  if (!line.Has(kNoRuntimeFlag))
    aot::AddRuntimeAndBuildFiles(options, library.files);
  FERRITE_RETURN_IF_ERROR(
      WriteLibrary(library, options.names, folder, OutputGuard(line)));
  return Outcome::kDone;
}

}  // namespace

Subcommand CompileSubcommand() {
  return {
      .name = "compile",
      .summary = "generate a C++ library that needs no compiler to run",
      .details =
          R"(Writes a folder that builds without Ferrite: NAME.h, the kernels, a small
runtime, and NAME.cmake and NAME.mk. The library is tuned for the sizes given,
and is right for any others. --device cuda needs NVRTC, but no GPU.)",
      .flags = {kOutputFlag, kNameFlag, kNamespaceFlag, kDeviceFlag, kSizeFlag,
                kFixFlag, kConstantFlag, kExampleFlag, kCoresFlag, kIsasFlag,
                kArchFlag, kTuningFlag, kNoRuntimeFlag, kWeightsInFileFlag,
                kWeightsFolderFlag},
      .run = CompileLibrary,
  };
}

}  // namespace ferrite::cli
