// A directed acyclic graph whose vertices can be merged, with a topological
// order that is kept up to date. Work is confined to the vertices that lie
// between the two being merged, so nearby merges are cheap in any graph.

#ifndef FERRITE_SCHEDULER_FUSE_DEPENDENCE_GRAPH_H_
#define FERRITE_SCHEDULER_FUSE_DEPENDENCE_GRAPH_H_

#include <set>
#include <vector>

namespace ferrite {

class DependenceGraph {
 public:
  // Vertices 0 to count - 1, in that order.
  explicit DependenceGraph(int count);

  // Before any merge, and with `from < to`.
  void AddEdge(int from, int to);

  // The vertex that `vertex` has been merged into, or itself. The other calls
  // take only vertices that stand for themselves.
  int Find(int vertex);

  // Larger for vertices that come later.
  int Position(int vertex) const { return vertices_[vertex].position; }

  // True if a path leads from `first` through another vertex to `second`, so
  // that merging the two would make a cycle. `first` comes earlier.
  bool HasDetour(int first, int second) const;

  // Merges `second` into `first`, which comes earlier and has no detour to it.
  void Merge(int first, int second);

  // The remaining vertices, in order.
  std::vector<int> Order() const;

 private:
  struct Vertex {
    int parent = 0;
    int position = 0;
    std::set<int> before;
    std::set<int> after;
  };

  // The vertices strictly between `first` and `second` that `edges` lead to
  // from `start`, in order.
  std::vector<int> Reachable(int start, std::set<int> Vertex::* edges,
                             int first, int second) const;

  std::vector<Vertex> vertices_;
};

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_FUSE_DEPENDENCE_GRAPH_H_
