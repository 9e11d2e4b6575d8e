// What a kernel reports a failed check to. The host lays these structs out, in
// memory that it can read while kernels run, so this header is for both.

#ifndef FERRITE_CODEGEN_GPU_DEVICE_FAULT_LOG_H_
#define FERRITE_CODEGEN_GPU_DEVICE_FAULT_LOG_H_

namespace ferrite::device {

struct FaultLog {
  const char* description;  // of the first check that failed, or null
  unsigned asserts;         // if not 0, that is a device-side assertion too
};

struct Check {
  FaultLog* log;
  const char* description;
};

}  // namespace ferrite::device

#endif  // FERRITE_CODEGEN_GPU_DEVICE_FAULT_LOG_H_
