// Uses libferrite.so as a C program does.

#include "ferrite/runtime/c_api.h"

#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition)                                      \
  do {                                                        \
    if (!(condition)) {                                       \
      fprintf(stderr, "line %d: %s\n", __LINE__, #condition); \
      fprintf(stderr, "last error: %s\n", error.message);     \
      exit(1);                                                \
    }                                                         \
  } while (0)

#define CHECK_FAILS(call, status, text) \
  CHECK((call) == (status) && strstr(error.message, text) != NULL)

static const char kText[] =
    "graph totals(x: f32[rows, 3], k: size) {\n"
    "  return total: sum(x, axis=1) * k\n"
    "}\n";

static FerriteContext* CompileAndDescribe(void) {
  FerriteError error = {""};
  const FerriteSizeHint hint = {"rows", 2};
  FerriteCompileOptions options = FERRITE_COMPILE_OPTIONS_INIT;
  options.size_hints = &hint;
  options.size_hint_count = 1;
  FerriteProgram* program = NULL;
  CHECK(
      !ferrite_compile_text(kText, strlen(kText), &options, &program, &error));

  const FerriteProgramInfo* info = ferrite_program_info(program);
  CHECK(strcmp(info->name, "totals") == 0);
  CHECK(info->input_count == 1 && info->inputs[0].rank == 2);
  CHECK(strcmp(info->inputs[0].type, "f32[rows, 3]") == 0);
  CHECK(info->output_count == 1 && strcmp(info->outputs[0].name, "total") == 0);
  CHECK(info->size_count == 2 && strcmp(info->size_names[1], "k") == 0);
  CHECK(info->step_count == 1 && strstr(info->summary, "sum") != NULL);

  FerriteContext* context = NULL;
  CHECK(!ferrite_context_create(program, &context, &error));
  ferrite_program_destroy(program);
  return context;
}

static void TestCalls(void) {
  FerriteError error = {""};
  FerriteContext* context = CompileAndDescribe();
  FerriteThreadPool* pool = ferrite_thread_pool_create();
  float x[] = {1, 2, 3, 4, 5, 6};
  int64_t shape[] = {2, 3};
  DLTensor input = {x, {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, shape, NULL, 0};
  FerriteCall call = FERRITE_CALL_INIT;
  call.inputs = &input;
  call.input_count = 1;
  call.pool = pool;
  FerriteLayout layout;
  CHECK_FAILS(ferrite_resolve(context, &call, &layout, &error),
              FERRITE_INVALID_ARGUMENT, "size \"k\"");

  const int64_t sizes[] = {FERRITE_INFER_SIZE, 10};
  call.sizes = sizes;
  call.size_count = 2;
  CHECK(!ferrite_resolve(context, &call, &layout, &error));
  CHECK(layout.sizes[0] == 2 && layout.output_bytes[0] == 2 * sizeof(float));
  float total[2];
  DLTensor output = layout.outputs[0];
  output.data = total;
  call.outputs = &output;
  call.output_count = 1;
  CHECK(!ferrite_run(context, &call, &error));
  CHECK(!ferrite_synchronize(context, NULL, &error));
  CHECK(total[0] == 60 && total[1] == 150);

  // A caller that was built with the first header has a shorter struct.
  FerriteCall first = call;
  first.struct_size = offsetof(FerriteCall, interrupt);
  first.interrupt = (const FerriteInterrupt*)1;
  total[1] = 0;
  CHECK(!ferrite_run(context, &first, &error) && total[1] == 150);

  input.dtype.bits = 64;
  CHECK_FAILS(ferrite_run(context, &call, &error), FERRITE_INVALID_ARGUMENT,
              "has type f64");
  CHECK(ferrite_run(context, &call, NULL) == FERRITE_INVALID_ARGUMENT);
  ferrite_context_destroy(context);
  ferrite_thread_pool_destroy(pool);
}

// Multiplies a vector by the float that `state` points to.
static FerriteStatus Scale(void* state,
                           const FerriteFunctionArguments* arguments,
                           FerriteError* error) {
  (void)error;
  const float* from = arguments->inputs[0].data;
  float* to = arguments->outputs[0].data;
  for (int64_t i = 0; i < arguments->inputs[0].shape[0]; ++i) {
    to[i] = from[i] * *(float*)state;
  }
  return FERRITE_OK;
}

static void TestFunctionsAndUnfusedOperators(void) {
  static const char kCaller[] =
      "graph f(x: f32[2]) { return abs(call(x + 1, @scale, [f32[2]])) - 1 }";
  FerriteError error = {""};
  FerriteCompileOptions options = FERRITE_COMPILE_OPTIONS_INIT;
  options.unfused = "abs, nonsense";
  FerriteProgram* program = NULL;
  FerriteContext* context = NULL;
  CHECK(!ferrite_compile_text(kCaller, strlen(kCaller), &options, &program,
                              &error));
  CHECK(!ferrite_context_create(program, &context, &error));
  const FerriteProgramInfo* info = ferrite_program_info(program);
  CHECK(info->step_count == 4 && strstr(info->summary, "nonsense") != NULL);

  float x[] = {1, 2}, y[2], factor = -10;
  int64_t shape[] = {2};
  const DLTensor input = {x, {kDLCPU, 0}, 1, {kDLFloat, 32, 1}, shape, NULL, 0};
  const DLTensor output = {y, {kDLCPU, 0}, 1, input.dtype, shape, NULL, 0};
  FerriteCall call = FERRITE_CALL_INIT;
  call.inputs = &input;
  call.outputs = &output;
  call.input_count = call.output_count = 1;
  CHECK_FAILS(ferrite_run(context, &call, &error), FERRITE_NOT_FOUND, "scale");
  const FerriteFunction scale = {"scale", Scale, &factor};
  call.functions = &scale;
  call.function_count = 1;
  CHECK(!ferrite_run(context, &call, &error));
  CHECK(y[0] == 19 && y[1] == 29);
  ferrite_context_destroy(context);
  ferrite_program_destroy(program);
}

static void TestState(void) {
  const char text[] =
      "graph f(s: f32[2], w: f32[2]) { return s * w overwrites s }";
  const float start[] = {1, 2}, weights[] = {3, 5};
  const FerriteConstant constants[] = {{"s", start, sizeof start},
                                       {"w", weights, sizeof weights}};
  const FerriteConstant too_short = {"w", weights, 1};
  char path[1024];
  snprintf(path, sizeof path, "%s/state.firb", getenv("TEST_TMPDIR"));
  FerriteError error = {""};
  CHECK_FAILS(
      ferrite_save_graph(text, strlen(text), &too_short, 1, path, &error),
      FERRITE_INVALID_ARGUMENT, "bytes");
  CHECK(!ferrite_save_graph(text, strlen(text), constants, 2, path, &error));
  FerriteProgram* program = NULL;
  FerriteContext* context = NULL;
  CHECK(!ferrite_compile_file(path, NULL, &program, &error));
  CHECK(!ferrite_context_create(program, &context, &error));

  const FerriteProgramInfo* info = ferrite_program_info(program);
  CHECK(info->input_count == 1 && info->overwritten_inputs[0] == 0);
  float state[2];
  memcpy(state, info->initial_values[0], sizeof state);
  int64_t shape[] = {2};
  const DLTensor tensor = {state, {kDLCPU, 0}, 1, {kDLFloat, 32, 1},
                           shape, NULL,        0};
  FerriteCall call = FERRITE_CALL_INIT;
  call.inputs = call.outputs = &tensor;
  call.input_count = call.output_count = 1;
  CHECK(!ferrite_run(context, &call, &error));
  CHECK(!ferrite_run(context, &call, &error));
  CHECK(state[0] == 9 && state[1] == 50);
  ferrite_context_destroy(context);
  ferrite_program_destroy(program);
}

static int32_t Always(void* state) { return state == NULL; }

static void TestFixedInputsAndResults(void) {
  FerriteError error = {""};
  static const char kSelect[] =
      "graph f(x: f32[n], least: f32[]) { return masked_select(x, x > least) }";
  float x[] = {3, 1, 5}, least = 2, copy[2] = {0, 0};
  int64_t length = 3;
  const DLTensor scalar = {
      .data = &least, .device = {kDLCPU, 0}, .dtype = {kDLFloat, 32, 1}};
  const FerriteNamedTensor fixed = {"least", scalar};
  FerriteCompileOptions options = FERRITE_COMPILE_OPTIONS_INIT;
  options.fixed_inputs = &fixed;
  options.fixed_input_count = 1;
  FerriteProgram* program = NULL;
  FerriteContext* context = NULL;
  CHECK(!ferrite_compile_text(kSelect, sizeof kSelect - 1, &options, &program,
                              &error));
  CHECK(ferrite_program_info(program)->input_count == 1 &&
        ferrite_program_info(program)->depends_on_data[0]);
  CHECK(!ferrite_context_create(program, &context, &error));

  DLTensor input = scalar, unused = {0};
  input.data = x;
  input.ndim = 1;
  input.shape = &length;
  FerriteCall call = FERRITE_CALL_INIT;
  call.inputs = &input;
  call.input_count = 1;
  call.outputs = &unused;
  call.output_count = 1;
  FerriteLayout layout;
  CHECK(!ferrite_run(context, &call, &error));
  CHECK(!ferrite_results(context, &layout, &error));
  CHECK(layout.outputs[0].shape[0] == 2 &&
        layout.output_bytes[0] == sizeof copy);
  CHECK(!ferrite_copy_result(context, 0, copy, NULL, &error));
  CHECK(copy[0] == 3 && copy[1] == 5);
  CHECK(ferrite_copy_result(context, 1, copy, NULL, &error) ==
        FERRITE_INVALID_ARGUMENT);
  ferrite_context_destroy(context);
  ferrite_program_destroy(program);
}

static void TestCompileErrors(void) {
  FerriteError error = {""};
  FerriteProgram* program = NULL;
  const size_t length = strlen(kText);
  CHECK_FAILS(ferrite_compile_text(kText, 20, NULL, &program, &error),
              FERRITE_INVALID_ARGUMENT, "1:");
  CHECK_FAILS(ferrite_compile_text(NULL, 0, NULL, &program, &error),
              FERRITE_INVALID_ARGUMENT, "null");
  CHECK_FAILS(ferrite_compile_file("missing.fir", NULL, &program, &error),
              FERRITE_NOT_FOUND, "missing.fir");

  FerriteCompileOptions options = FERRITE_COMPILE_OPTIONS_INIT;
  const FerriteInterrupt interrupt = {Always, NULL};
  options.interrupt = &interrupt;
  CHECK_FAILS(ferrite_compile_text(kText, length, &options, &program, &error),
              FERRITE_CANCELLED, "interrupted");
  // The first header had no such field.
  options.struct_size = offsetof(FerriteCompileOptions, interrupt);
  options.dump_dir = "/dev/null/dumps";
  CHECK_FAILS(ferrite_compile_text(kText, length, &options, &program, &error),
              FERRITE_INVALID_ARGUMENT, "directory for dumps");
  options.device = (DLDevice){kDLCUDA, 1000};
  CHECK_FAILS(ferrite_compile_text(kText, length, &options, &program, &error),
              FERRITE_UNAVAILABLE, "GPU");
  options.isa = "mmx";
  CHECK_FAILS(ferrite_compile_text(kText, length, &options, &program, &error),
              FERRITE_INVALID_ARGUMENT, "mmx");
  options.struct_size = sizeof options + 8;
  CHECK_FAILS(ferrite_compile_text(kText, length, &options, &program, &error),
              FERRITE_INVALID_ARGUMENT, "newer");
  CHECK(program == NULL && ferrite_api_version() == FERRITE_API_VERSION);
}

int main(void) {
  TestCalls();
  TestFunctionsAndUnfusedOperators();
  TestState();
  TestFixedInputsAndResults();
  TestCompileErrors();
  return 0;
}
