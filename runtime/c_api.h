// Ferrite's C API: all that libferrite.so exports.
//
//   FerriteError error;
//   FerriteProgram* program;
//   FerriteContext* context;
//   if (ferrite_compile_file("softmax.fir", NULL, &program, &error) ||
//       ferrite_context_create(program, &context, &error)) {
//     puts(error.message);
//   }
//
//   FerriteCall call = FERRITE_CALL_INIT;
//   call.inputs = &input;
//   call.input_count = 1;
//   FerriteLayout layout;
//   ferrite_resolve(context, &call, &layout, &error);
//
//   DLTensor output = layout.outputs[0];
//   output.data = malloc(layout.output_bytes[0]);
//   call.outputs = &output;
//   call.output_count = 1;
//   ferrite_run(context, &call, &error);
//
// A program never changes, and any number of threads may use it at once, each
// with a context of its own. The types of a call are in core/abi.h.

#ifndef FERRITE_RUNTIME_C_API_H_
#define FERRITE_RUNTIME_C_API_H_

#include <stddef.h>
#include <stdint.h>

#include "dlpack/dlpack.h"
#include "ferrite/runtime/core/abi.h"

#ifdef __cplusplus
extern "C" {
#endif

// Later versions only add functions, and fields at the end of structs that have
// a `struct_size`. A library serves any header whose version is at most its
// own.
#define FERRITE_API_VERSION 4
int32_t ferrite_api_version(void);

typedef struct FerriteProgram FerriteProgram;
typedef struct FerriteContext FerriteContext;

// A typical value of a size. It steers the choice of kernels, which are right
// for every value.
typedef struct FerriteSizeHint {
  const char* name;
  int64_t value;
} FerriteSizeHint;

// A tensor in the host's memory, for the input of this name.
typedef struct FerriteNamedTensor {
  const char* name;
  DLTensor tensor;
} FerriteNamedTensor;

// Start from FERRITE_COMPILE_OPTIONS_INIT. A null string means the default.
typedef struct FerriteCompileOptions {
  size_t struct_size;
  DLDevice device;  // kDLCPU, or kDLCUDA and the GPU's number
  const FerriteSizeHint* size_hints;
  int32_t size_hint_count;
  const char* cache_dir;  // FERRITE_CACHE_DIR, or else the user's cache
  const char* isa;        // "baseline", "avx2" or "avx512"; the host's best
  const char* dump_dir;   // FERRITE_DUMP_DIR; if empty, no call is recorded
  // Operators that get kernels of their own, such as "sum,exp", or "all". An
  // unknown name leaves a warning in FerriteProgramInfo::summary.
  const char* unfused;
  // A file of choices that timing has found, as `ferrite tune` writes.
  const char* tuning_file;
  // If above 0, kernels that the file lacks are tuned for about this long, on
  // random inputs at the size hints, and added to it if it is named.
  double tune_seconds;
  const FerriteInterrupt* interrupt;  // since version 2; may be null

  // Since version 4. Sizes and inputs that become constants of the graph.
  const FerriteSizeHint* fixed_sizes;
  const FerriteNamedTensor* fixed_inputs;
  // For an ONNX model: inputs of shapes that the program must accept, whatever
  // the model's names for them suggest. Only the shapes are read.
  const FerriteNamedTensor* examples;
  const char* tier;  // "auto", "prebuilt" or "compiled"; FERRITE_TIER
  int32_t fixed_size_count;
  int32_t fixed_input_count;
  int32_t example_count;
} FerriteCompileOptions;

#define FERRITE_COMPILE_OPTIONS_INIT \
  {.struct_size = sizeof(FerriteCompileOptions), .device = {kDLCPU, 0}}

// Compiles a graph in the text form, or in a .fir, .firb or .onnx file.
// `options` may be null.
FerriteStatus ferrite_compile_text(const char* text, size_t length,
                                   const FerriteCompileOptions* options,
                                   FerriteProgram** program,
                                   FerriteError* error);
FerriteStatus ferrite_compile_file(const char* path,
                                   const FerriteCompileOptions* options,
                                   FerriteProgram** program,
                                   FerriteError* error);

// Since version 4. Compiles the ONNX model that `program` came from again, such
// as for other examples. The file need no longer exist.
FerriteStatus ferrite_compile_again(const FerriteProgram* program,
                                    const FerriteCompileOptions* options,
                                    FerriteProgram** other,
                                    FerriteError* error);

// The elements of one of a graph's inputs, in row-major order.
typedef struct FerriteConstant {
  const char* name;
  const void* data;  // in the host's memory
  size_t bytes;
} FerriteConstant;

// Since version 3. Writes a graph in the text form to a .fir or .firb file,
// with some of its inputs turned into constants. One that an output overwrites
// stays an input, and gets that initial value.
FerriteStatus ferrite_save_graph(const char* text, size_t length,
                                 const FerriteConstant* constants,
                                 int32_t constant_count, const char* path,
                                 FerriteError* error);

// Contexts may outlive their program. Like every destroy function, this accepts
// null.
void ferrite_program_destroy(FerriteProgram* program);

typedef struct FerriteTensorInfo {
  const char* name;
  const char* type;  // as in the text form, such as "f32[rows, 8]"
  DLDataType dtype;
  int32_t rank;
} FerriteTensorInfo;

typedef struct FerriteProgramInfo {
  const char* name;
  DLDevice device;
  const FerriteTensorInfo* inputs;
  const FerriteTensorInfo* outputs;
  const char* const* size_names;
  int32_t input_count;
  int32_t output_count;
  int32_t size_count;
  int32_t step_count;   // launches in a call, at the size hints
  const char* summary;  // of the plan, for people

  // Since version 3.
  // For each output, the input that it overwrites, or -1. A call may pass one
  // tensor for both, and the update then costs only what it writes.
  const int32_t* overwritten_inputs;
  // For each input, what such state holds at first, in the host's memory. Null
  // stands for zeros.
  const void* const* initial_values;

  // Since version 4. For each output, whether its shape depends on data.
  const int32_t* depends_on_data;
} FerriteProgramInfo;

// The result lives as long as `program`.
const FerriteProgramInfo* ferrite_program_info(const FerriteProgram* program);

// A context holds what calls change, and serves one thread at a time.
FerriteStatus ferrite_context_create(const FerriteProgram* program,
                                     FerriteContext** context,
                                     FerriteError* error);
void ferrite_context_destroy(FerriteContext* context);

// Works out what a call needs from its inputs and sizes. It looks at no other
// field, and at no tensor's `data`.
FerriteStatus ferrite_resolve(FerriteContext* context, const FerriteCall* call,
                              FerriteLayout* layout, FerriteError* error);

// Since version 3. The same for a value of each size, as when state is to be
// allocated. It does not check what the graph requires of them.
FerriteStatus ferrite_resolve_sizes(FerriteContext* context,
                                    const int64_t* sizes, FerriteLayout* layout,
                                    FerriteError* error);

// Checks a call and runs it; it need not have been resolved. Nothing is
// allocated unless it takes more workspace or threads than any call before.
//
// On a GPU this only puts the kernels on the stream, but it waits wherever a
// size or a condition comes from data. If one of them meets a bad
// index, divisor or value, FERRITE_OUT_OF_RANGE comes from ferrite_synchronize
// or a later ferrite_run, which then runs nothing. See also
// FerriteCall::assert_on_fault.
FerriteStatus ferrite_run(FerriteContext* context, const FerriteCall* call,
                          FerriteError* error);

// Since version 4. Describes the outputs of the context's last run, with their
// `data`. One whose shape depends on data lies in the context's own memory on
// the device, until the context next resolves or runs a call.
FerriteStatus ferrite_results(FerriteContext* context, FerriteLayout* layout,
                              FerriteError* error);

// Since version 4. Copies one of those, as it is laid out, to other memory on
// the device. On a GPU that is put on the stream.
FerriteStatus ferrite_copy_result(FerriteContext* context, int32_t output,
                                  void* to, void* stream, FerriteError* error);

// Waits for a CUDA stream. On a CPU there is nothing to wait for.
FerriteStatus ferrite_synchronize(FerriteContext* context, void* stream,
                                  FerriteError* error);

// How many threads compile, and serve a call that names no number.
FerriteStatus ferrite_default_threads(int32_t* threads, FerriteError* error);

// Ferrite's own kind of pool, so that many contexts can use one set of threads,
// which start when they are first needed. A call that finds the pool busy runs
// on its own thread.
FerriteThreadPool* ferrite_thread_pool_create(void);
void ferrite_thread_pool_destroy(FerriteThreadPool* pool);

#ifdef __cplusplus
}  // extern "C"
#endif

#endif  // FERRITE_RUNTIME_C_API_H_
