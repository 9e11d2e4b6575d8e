// Size expressions, to and from their protobuf messages.

#ifndef FERRITE_IR_PROTO_EXPR_PROTO_H_
#define FERRITE_IR_PROTO_EXPR_PROTO_H_

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/proto/graph.pb.h"

namespace ferrite {

// The expressions must hold no loop variables.
proto::Expr ToProto(const Expr& expr);
proto::ExprList ToProto(std::span<const Expr> list);

absl::StatusOr<Expr> FromProto(const proto::Expr& message);
absl::StatusOr<std::vector<Expr>> FromProto(const proto::ExprList& message);

}  // namespace ferrite

#endif  // FERRITE_IR_PROTO_EXPR_PROTO_H_
