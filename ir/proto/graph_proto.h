// Graphs and tensors as parts of a container's header, with their elements in
// its blobs.

#ifndef FERRITE_IR_PROTO_GRAPH_PROTO_H_
#define FERRITE_IR_PROTO_GRAPH_PROTO_H_

#include <string_view>

#include "absl/status/statusor.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/proto/container.h"
#include "ferrite/ir/proto/graph.pb.h"
#include "ferrite/ir/tensor.h"

namespace ferrite {

// The graph or tensor must stay valid until the container is finished.
proto::Graph ToProto(const Graph& graph, proto::ContainerWriter& container);
proto::Constant ToProto(const Tensor& tensor,
                        proto::ContainerWriter& container);

// The result is verified.
absl::StatusOr<Graph> FromProto(const proto::Graph& header,
                                proto::ContainerReader& container);

// `what` names the tensor in errors, such as "a constant".
absl::StatusOr<Tensor> FromProto(const proto::Constant& message,
                                 proto::ContainerReader& container,
                                 std::string_view what);

}  // namespace ferrite

#endif  // FERRITE_IR_PROTO_GRAPH_PROTO_H_
