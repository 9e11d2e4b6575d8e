#include "ferrite/scheduler/fuse/dependence_graph.h"

#include <algorithm>
#include <cstddef>
#include <set>
#include <vector>

namespace ferrite {

DependenceGraph::DependenceGraph(int count) {
  for (int vertex = 0; vertex < count; ++vertex) {
    vertices_.push_back({.parent = vertex, .position = vertex});
  }
}

void DependenceGraph::AddEdge(int from, int to) {
  vertices_[from].after.insert(to);
  vertices_[to].before.insert(from);
}

int DependenceGraph::Find(int vertex) {
  while (vertices_[vertex].parent != vertex) {
    int& parent = vertices_[vertex].parent;
    vertex = parent = vertices_[parent].parent;
  }
  return vertex;
}

std::vector<int> DependenceGraph::Reachable(int start,
                                            std::set<int> Vertex::* edges,
                                            int first, int second) const {
  std::set<int> seen;
  std::vector<int> pending = {start};
  while (!pending.empty()) {
    const Vertex& vertex = vertices_[pending.back()];
    pending.pop_back();
    for (int next : vertex.*edges) {
      if (Position(first) < Position(next) &&
          Position(next) < Position(second) && seen.insert(next).second) {
        pending.push_back(next);
      }
    }
  }
  std::vector<int> found(seen.begin(), seen.end());
  std::ranges::sort(found, {}, [&](int vertex) { return Position(vertex); });
  return found;
}

bool DependenceGraph::HasDetour(int first, int second) const {
  return std::ranges::any_of(
      Reachable(first, &Vertex::after, first, second),
      [&](int vertex) { return vertices_[vertex].after.contains(second); });
}

void DependenceGraph::Merge(int first, int second) {
  // What `second` needs moves ahead of the pair, and what needs `first` behind
  // it. They trade positions among themselves, so nothing else is disturbed.
  std::vector<int> moved = Reachable(second, &Vertex::before, first, second);
  moved.insert(moved.end(), {first, second});
  for (int vertex : Reachable(first, &Vertex::after, first, second)) {
    moved.push_back(vertex);
  }
  std::vector<int> positions;
  for (int vertex : moved) positions.push_back(Position(vertex));
  std::ranges::sort(positions);
  for (size_t i = 0; i < moved.size(); ++i) {
    vertices_[moved[i]].position = positions[i];
  }

  Vertex& gone = vertices_[second];
  for (int from : gone.before) {
    vertices_[from].after.erase(second);
    if (from != first) AddEdge(from, first);
  }
  for (int to : gone.after) {
    vertices_[to].before.erase(second);
    AddEdge(first, to);
  }
  gone = {.parent = first};
}

std::vector<int> DependenceGraph::Order() const {
  std::vector<int> order;
  for (int vertex = 0; vertex < std::ssize(vertices_); ++vertex) {
    if (vertices_[vertex].parent == vertex) order.push_back(vertex);
  }
  std::ranges::sort(order, {}, [&](int vertex) { return Position(vertex); });
  return order;
}

}  // namespace ferrite
