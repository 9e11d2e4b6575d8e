// Works out a program's sizes for a call, and all the numbers that follow.

#ifndef FERRITE_RUNTIME_CORE_SIZE_TABLE_H_
#define FERRITE_RUNTIME_CORE_SIZE_TABLE_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "ferrite/runtime/core/abi.h"
#include "ferrite/runtime/core/failure.h"
#include "ferrite/runtime/core/program.h"

namespace ferrite::core {

class SizeTable {
 public:
  // `program` must outlive the table.
  explicit SizeTable(const Program& program);

  // Finds the sizes and fills the table, which costs little if they are those
  // of the last call. `inputs` must have the program's number and ranks, and
  // `given` is as FerriteCall::sizes. Where no sizes fit the inputs, it picks
  // some with which the caller's check of shapes and strides will fail.
  FerriteStatus Bind(std::span<const DLTensor> inputs,
                     std::span<const int64_t> given, FerriteError* error);

  // The same without inputs, so every size must be given.
  FerriteStatus BindAll(std::span<const int64_t> given, FerriteError* error);

  FerriteStatus CheckRequirements(FerriteError* error) const;

  // Sets all that depends on a data size to -1.
  void ForgetDataSizes();

  // Gives each entry's data size the value at its position, and computes what
  // follows. The entries ascend.
  FerriteStatus Define(std::span<const Control::Entry> entries,
                       const int64_t* values, FerriteError* error);

  // For requirements that are checked while a call runs.
  FerriteStatus Check(std::span<const Requirement> requirements,
                      FerriteStatus failure, FerriteError* error) const;

  // Addresses in the table never change.
  const int64_t& operator[](Slot slot) const { return values_[slot]; }
  std::span<const int64_t> List(Slot first, size_t count) const {
    return {values_.data() + first, count};
  }
  std::span<const int64_t> sizes() const {
    return List(0, program_.size_names.size());
  }

  // Ends a message with " (n = 3, m = 4)", if any sizes are known.
  FerriteStatus WithSizes(Failure failure) const;

 private:
  FerriteStatus SetGiven(std::span<const int64_t> given, FerriteError* error);
  FerriteStatus Solve(std::span<const DLTensor> inputs, FerriteError* error);

  const Program& program_;
  // The start of a table, in which the sizes of a new call are solved.
  std::vector<int64_t> trial_;
  std::vector<int64_t> values_;
  std::vector<Slot> late_;  // the slots that depend on data
  bool filled_ = false;
};

}  // namespace ferrite::core

#endif  // FERRITE_RUNTIME_CORE_SIZE_TABLE_H_
