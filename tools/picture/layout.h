// Lays out a directed acyclic graph from top to bottom, after Sugiyama: nodes
// go into layers, and each layer is ordered so that few edges cross.

#ifndef FERRITE_TOOLS_PICTURE_LAYOUT_H_
#define FERRITE_TOOLS_PICTURE_LAYOUT_H_

#include <cstdint>
#include <span>
#include <vector>

namespace ferrite::picture {

struct Point {
  double x = 0;
  double y = 0;  // downwards
};

struct Block {
  // kTop and kBottom blocks have the first and last layers to themselves. The
  // former must have no edge in, and the latter none out.
  enum class Pin : uint8_t { kFree, kTop, kBottom };

  double width = 0;
  double height = 0;
  Pin pin = Pin::kFree;
};

// From the bottom of one block to the top of a later one.
struct Link {
  int from = 0;
  int to = 0;
  // Where it meets each, to the right of the middle.
  double from_offset = 0;
  double to_offset = 0;
};

struct Layout {
  double width = 0;
  double height = 0;
  std::vector<Point> tops;  // for each block, the middle of its top side
  // For each link, points from start to end. It moves sideways only between
  // layers, so it crosses no block. Links that start together share a path for
  // as far as they can.
  std::vector<std::vector<Point>> routes;
};

// `gap` is the least room between blocks in a layer, and between layers.
// Precondition: in each link, `from` is less than `to`.
Layout LayOut(std::span<const Block> blocks, std::span<const Link> links,
              Point gap);

}  // namespace ferrite::picture

#endif  // FERRITE_TOOLS_PICTURE_LAYOUT_H_
