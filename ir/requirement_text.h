// Requirements on sizes, in words.

#ifndef FERRITE_IR_REQUIREMENT_TEXT_H_
#define FERRITE_IR_REQUIREMENT_TEXT_H_

#include <string>

#include "ferrite/ir/graph.h"

namespace ferrite {

// Such as "n must be at most 512", or "n + 1 must be a multiple of 4".
std::string DescribeCondition(const Requirement& requirement);

// The same after its reason, if it has one: the message when it fails.
std::string Describe(const Requirement& requirement);

}  // namespace ferrite

#endif  // FERRITE_IR_REQUIREMENT_TEXT_H_
