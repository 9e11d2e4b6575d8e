// The C types that describe a call. The core, the C API (../c_api.h) and the
// C++ API (../jit.h) all use them.

#ifndef FERRITE_RUNTIME_CORE_ABI_H_
#define FERRITE_RUNTIME_CORE_ABI_H_

#include <stddef.h>
#include <stdint.h>

#include "dlpack/dlpack.h"

#ifdef __cplusplus
extern "C" {
#endif

// The numbers are those of absl::StatusCode.
typedef enum FerriteStatus {
  FERRITE_OK = 0,
  FERRITE_CANCELLED = 1,           // by a FerriteInterrupt
  FERRITE_INVALID_ARGUMENT = 3,    // a bad graph, option or tensor
  FERRITE_DEADLINE_EXCEEDED = 4,   // the compiler took too long
  FERRITE_NOT_FOUND = 5,           // no such file or function
  FERRITE_RESOURCE_EXHAUSTED = 8,  // out of memory, or past a device's limit
  FERRITE_OUT_OF_RANGE = 11,       // a bad index, divisor, value or data size
  FERRITE_UNIMPLEMENTED = 12,
  FERRITE_INTERNAL = 13,
  FERRITE_UNAVAILABLE = 14,  // no compiler, driver or GPU
} FerriteStatus;

// Receives the cause of a failure, and is untouched on success, so it needs no
// initial value. A function that takes one also accepts null.
typedef struct FerriteError {
  char message[4096];  // ends in a NUL
} FerriteError;

typedef void FerriteTask(void* argument, int32_t worker);

// Threads that the caller lends to CPU kernels.
typedef struct FerriteThreadPool {
  // Calls `task(argument, worker)` in parallel for different values of `worker`
  // in [0, workers), and returns when those calls have. One call is enough: it
  // does the work that no other takes. Caches are used best if each value goes
  // to the same thread every time.
  void (*run)(void* state, int32_t workers, FerriteTask* task, void* argument);
  void* state;
} FerriteThreadPool;

// Stops long work, which then fails with FERRITE_CANCELLED.
typedef struct FerriteInterrupt {
  // Is asked every few milliseconds, and in each iteration of a loop, by any of
  // the threads that do the work. Once it has returned anything but 0, it must
  // go on doing so.
  int32_t (*is_requested)(void* state);
  void* state;
} FerriteInterrupt;

// What an outside function is given. The tensors are row-major, on the
// program's device, and no output overlaps another tensor.
typedef struct FerriteFunctionArguments {
  size_t struct_size;
  const DLTensor* inputs;
  const DLTensor* outputs;
  int32_t input_count;
  int32_t output_count;
  // CUDA: where the inputs are being computed; enqueue work there.
  void* stream;
} FerriteFunctionArguments;

// A function that a graph calls by name, as in `call(x, @sort, [f32[n]])`. It
// runs on the calling thread and fills all of its outputs. If it returns
// anything but FERRITE_OK, the call stops with that status and its message.
typedef struct FerriteFunction {
  const char* name;
  FerriteStatus (*run)(void* state, const FerriteFunctionArguments* arguments,
                       FerriteError* error);
  void* state;
} FerriteFunction;

// In FerriteCall::sizes, a size that is to be worked out from the inputs.
#define FERRITE_INFER_SIZE (-1)

// The arguments of one call. Start from FERRITE_CALL_INIT.
//
// A tensor must have its declared type and shape, and its declared stride along
// each axis whose extent is above 1; null strides mean row-major. It needs only
// its element's alignment, and an input on a CPU not even that, as weights in a
// mapped file may lie anywhere. No output may overlap another tensor, but
// one that overwrites an input may be that very tensor. If it is not, the input
// stays as it is, at the cost of a copy.
//
// The context holds each output whose shape depends on data; see
// ferrite_results. Its entry in `outputs` is ignored.
typedef struct FerriteCall {
  size_t struct_size;

  const DLTensor* inputs;
  const DLTensor* outputs;
  // Either no values, or one for each of the program's sizes.
  const int64_t* sizes;
  int32_t input_count;
  int32_t output_count;
  int32_t size_count;

  // CPU: the most threads to use, the calling one included. 0 means
  // FERRITE_NUM_THREADS, or else as many CPUs as the process may use. Results
  // do not depend on it.
  int32_t threads;
  // CPU: if null, the context starts threads of its own when it needs them.
  const FerriteThreadPool* pool;

  // CUDA: a CUstream or cudaStream_t of the device's primary context.
  void* stream;

  // Memory on the program's device for temporaries, at a multiple of
  // FERRITE_WORKSPACE_ALIGNMENT. If null, the context keeps its own.
  void* workspace;
  int64_t workspace_bytes;

  // Must include each function that the graph calls.
  const FerriteFunction* functions;
  int32_t function_count;

  // Since version 2.

  // May be null. A call that it stops leaves its outputs undefined. A GPU is
  // stopped only between the iterations of a loop.
  const FerriteInterrupt* interrupt;
  // CUDA: if not 0, a fault is also a device-side assertion. That fails all
  // later CUDA work of the process, so nobody can use the call's outputs.
  int32_t assert_on_fault;
} FerriteCall;

#define FERRITE_CALL_INIT {.struct_size = sizeof(FerriteCall)}

#define FERRITE_WORKSPACE_ALIGNMENT 256

// What a call with given inputs needs. The arrays belong to the context, and
// hold until it is next given other sizes.
typedef struct FerriteLayout {
  // One for each output, complete but for `data`. Copy these, set `data`, and
  // pass them as FerriteCall::outputs. They have no gaps. Any extent, stride or
  // number of bytes that depends on data is -1 until the call has run.
  const DLTensor* outputs;
  const int64_t* output_bytes;
  const int64_t* sizes;  // the value of each of the program's sizes
  int64_t workspace_bytes;
} FerriteLayout;

#ifdef __cplusplus
}  // extern "C"
#endif

#endif  // FERRITE_RUNTIME_CORE_ABI_H_
