// Each group is laid out on its own, with a port in its frame for each value
// that it loads or stores. The frames are then the blocks of a second layout.

#include "ferrite/tools/picture/svg.h"

#include <algorithm>
#include <cstddef>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "ferrite/ir/graph.h"
#include "ferrite/tools/picture/diagram.h"
#include "ferrite/tools/picture/layout.h"
#include "ferrite/tools/text.h"

namespace ferrite::picture {
namespace {

using cli::EscapeXml;

// The font is monospaced, so a text's width is known without its metrics.
constexpr double kCharacterWidth = 0.61;  // in ems
constexpr double kTitleSize = 12;
constexpr double kCaptionSize = 10;
constexpr double kHeadingSize = 18;
constexpr size_t kLongestText = 32;

constexpr double kBoxHeight = 36;
constexpr double kPadding = 10;
constexpr double kMargin = 24;
constexpr double kHeaderHeight = 92;
constexpr double kArrowLength = 6;
constexpr Point kInnerGap = {14, 20};
constexpr Point kOuterGap = {20, 30};

// Browsers and converters agree on plain class selectors.
constexpr std::string_view kStyle = R"(<style>
text { font-family: Menlo, Consolas, "DejaVu Sans Mono", monospace; fill: #1f2933 }
.heading, .title { font-weight: bold }
.caption { fill: #52606d }
.kernel { fill: #f5f7fa; stroke: #9aa5b1 }
.input { fill: #e3f9e5; stroke: #3f9142 }
.constant { fill: #ffffff; stroke: #3f9142 }
.output { fill: #f2ebfe; stroke: #8662c7 }
.pointwise { fill: #dceefb; stroke: #2680c2 }
.reduction { fill: #ffe8d9; stroke: #e67635 }
.movement { fill: #ffffff; stroke: #7b8794 }
.fused { fill: none; stroke: #7b8794; stroke-width: 1.1 }
.memory { fill: none; stroke: #323f4b; stroke-width: 1.8 }
.tip { fill: #52606d }
</style>
)";

// By Box::Kind.
constexpr std::string_view kClasses[] = {"input",     "constant",  "output",
                                         "pointwise", "reduction", "movement"};

bool StartsCharacter(char byte) { return (byte & 0xC0) != 0x80; }

std::string Shorten(std::string_view text) {
  size_t characters = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (StartsCharacter(text[i]) && ++characters > kLongestText) {
      return absl::StrCat(text.substr(0, i), "\u2026");
    }
  }
  return std::string(text);
}

double TextWidth(std::string_view text, double size) {
  return std::ranges::count_if(text, StartsCharacter) * kCharacterWidth * size;
}

double BoxWidth(const Box& box) {
  return 2 * kPadding + std::max(TextWidth(Shorten(box.title), kTitleSize),
                                 TextWidth(Shorten(box.caption), kCaptionSize));
}

std::string Text(std::string_view text, std::string_view style, double size,
                 Point at, std::string_view anchor = "start") {
  return absl::StrFormat(
      R"(<text class="%s" font-size="%g" x="%.1f" y="%.1f" text-anchor="%s">)"
      "%s</text>\n",
      style, size, at.x, at.y, anchor, EscapeXml(text));
}

std::string Rectangle(std::string_view style, Point corner, Point size,
                      double radius) {
  return absl::StrFormat(
      R"(<rect class="%s" x="%.1f" y="%.1f" width="%.1f" height="%.1f" rx="%g"/>)"
      "\n",
      style, corner.x, corner.y, size.x, size.y, radius);
}

std::string Translated(Point by, std::string_view elements) {
  return absl::StrFormat("<g transform=\"translate(%.1f %.1f)\">\n%s</g>\n",
                         by.x, by.y, elements);
}

// It leaves and meets each point upright.
std::string Line(std::string_view style, std::vector<Point> route, bool tip) {
  const Point end = route.back();
  if (tip) route.back().y -= kArrowLength;
  std::string path = absl::StrFormat("M%.1f %.1f", route[0].x, route[0].y);
  for (size_t i = 1; i < route.size(); ++i) {
    const Point from = route[i - 1], to = route[i];
    const double middle = (from.y + to.y) / 2;
    path += from.x == to.x
                ? absl::StrFormat("V%.1f", to.y)
                : absl::StrFormat("C%.1f %.1f %.1f %.1f %.1f %.1f", from.x,
                                  middle, to.x, middle, to.x, to.y);
  }
  std::string svg =
      absl::StrFormat("<path class=\"%s\" d=\"%s\"/>\n", style, path);
  if (!tip) return svg;
  return absl::StrFormat(
      "%s<path class=\"tip\" d=\"M%.1f %.1fl-3.5 -%gh7z\"/>\n", svg, end.x,
      end.y, kArrowLength + 1);
}

// The whole text is a tooltip, in case it was cut short.
std::string DrawBox(const Box& box, Point top) {
  const double width = BoxWidth(box);
  const bool is_tensor = box.kind <= Box::Kind::kOutput;
  return absl::StrCat("<g><title>", EscapeXml(box.title), ": ",
                      EscapeXml(box.caption), "</title>\n",
                      Rectangle(kClasses[static_cast<int>(box.kind)],
                                {top.x - width / 2, top.y}, {width, kBoxHeight},
                                is_tensor ? 14 : 4),
                      Text(Shorten(box.title), "title", kTitleSize,
                           {top.x, top.y + 15}, "middle"),
                      Text(Shorten(box.caption), "caption", kCaptionSize,
                           {top.x, top.y + 29}, "middle"),
                      "</g>\n");
}

// A group, drawn with its top left corner at the origin.
struct Frame {
  Block block;
  // Where each value crosses the top or the bottom, to the right of the middle.
  std::map<Value, double> loads, stores;
  std::string svg;
};

Frame DrawTensor(const Box& box) {
  Frame frame = {.block = {BoxWidth(box), kBoxHeight}};
  for (const Value value : box.loads) frame.loads[value] = 0;
  for (const Value value : box.stores) frame.stores[value] = 0;
  frame.svg = DrawBox(box, {frame.block.width / 2, 0});
  return frame;
}

// A kernel as blocks: a port for each load, its boxes, and a port for each
// store.
struct Interior {
  explicit Interior(std::span<const Box> boxes) {
    for (const Box& box : boxes) {
      for (const Value value : box.loads) {
        if (!loads.try_emplace(value, blocks.size()).second) continue;
        blocks.push_back({.pin = Block::Pin::kTop});
      }
    }
    const int first = blocks.size();
    for (const Box& box : boxes) {
      const int id = blocks.size();
      blocks.push_back({BoxWidth(box), kBoxHeight});
      for (const Value value : box.loads) links.push_back({loads[value], id});
      for (const int from : box.boxes) links.push_back({first + from, id});
    }
    for (int i = 0; i < std::ssize(boxes); ++i) {
      for (const Value value : boxes[i].stores) {
        stores[value] = blocks.size();
        links.push_back({first + i, stores[value]});
        blocks.push_back({.pin = Block::Pin::kBottom});
      }
    }
  }

  bool IsPort(int block) const {
    return blocks[block].pin != Block::Pin::kFree;
  }

  std::vector<Block> blocks;
  std::vector<Link> links;
  std::map<Value, int> loads, stores;  // their ports
};

Frame DrawKernel(const Group& group) {
  const Interior interior(group.boxes);
  const Layout layout = LayOut(interior.blocks, interior.links, kInnerGap);
  // The label runs down the left side, where no line has to cross it.
  constexpr double kLabelWidth = 22;
  const double label_length =
      TextWidth(group.title + "  " + group.caption, kTitleSize);
  const Point size = {
      layout.width + kLabelWidth + 2 * kPadding,
      std::max(layout.height + 2 * kPadding, label_length + 2 * kPadding)};
  const Point origin = {kLabelWidth + kPadding, (size.y - layout.height) / 2};

  std::string inside;
  for (size_t i = 0; i < interior.links.size(); ++i) {
    const Link& link = interior.links[i];
    std::vector<Point> route = layout.routes[i];
    const bool loads = interior.IsPort(link.from),
               stores = interior.IsPort(link.to);
    if (loads) route.front().y = -origin.y;
    if (stores) route.push_back({route.back().x, size.y - origin.y});
    inside += Line(loads || stores ? "memory" : "fused", route, !stores);
  }
  for (size_t i = 0; i < group.boxes.size(); ++i) {
    inside += DrawBox(group.boxes[i], layout.tops[interior.loads.size() + i]);
  }

  Frame frame = {.block = {size.x, size.y}};
  const auto offset = [&](int port) {
    return origin.x + layout.tops[port].x - size.x / 2;
  };
  for (const auto& [value, port] : interior.loads)
    frame.loads[value] = offset(port);
  for (const auto& [value, port] : interior.stores)
    frame.stores[value] = offset(port);
  frame.svg = absl::StrCat(
      Rectangle("kernel", {}, size, 8), "<g transform=\"rotate(-90)\">\n",
      Text(group.title, "title", kTitleSize, {-kPadding - label_length, 18}),
      Text(group.caption, "caption", kTitleSize, {-kPadding, 18}, "end"),
      "</g>\n", Translated(origin, inside));
  return frame;
}

// Returns its elements and its size.
std::pair<std::string, Point> DrawGroups(std::span<const Group> groups) {
  std::vector<Frame> frames;
  std::vector<Block> blocks;
  std::vector<Link> links;
  std::map<Value, int> storers;  // the last frame to store each value
  for (const Group& group : groups) {
    const int id = frames.size();
    const Frame& frame = frames.emplace_back(
        group.is_kernel() ? DrawKernel(group) : DrawTensor(group.boxes[0]));
    blocks.push_back(frame.block);
    for (const auto& [value, offset] : frame.loads) {
      const auto from = storers.find(value);
      if (from == storers.end()) continue;
      links.push_back(
          {from->second, id, frames[from->second].stores.at(value), offset});
    }
    for (const auto& [value, offset] : frame.stores) storers[value] = id;
  }
  const Layout layout = LayOut(blocks, links, kOuterGap);
  std::string svg;
  for (size_t i = 0; i < frames.size(); ++i) {
    const Point top = layout.tops[i];
    svg += Translated({top.x - blocks[i].width / 2, top.y}, frames[i].svg);
  }
  for (size_t i = 0; i < links.size(); ++i) {
    svg += Line("memory", layout.routes[i], !groups[links[i].to].is_kernel());
  }
  return {svg, {layout.width, layout.height}};
}

// Returns its elements and its width.
std::pair<std::string, double> DrawKey() {
  std::string svg;
  double x = 0;
  const auto label = [&](std::string_view text) {
    svg += Text(text, "caption", kCaptionSize, {x + 16, 9});
    x += TextWidth(text, kCaptionSize) + 28;
  };
  for (const std::string_view style : std::span(kClasses).last(3)) {
    svg += Rectangle(style, {x, 0}, {11, 11}, 2);
    label(style);
  }
  for (const std::string_view style : {"fused", "memory"}) {
    absl::StrAppendFormat(&svg, "<path class=\"%s\" d=\"M%.1f 5.5h12\"/>\n",
                          style, x);
    label(style == "memory" ? "through memory" : style);
  }
  return {svg, x};
}

}  // namespace

std::string DrawSvg(const Plan& plan, const SizeBindings& sizes,
                    std::string_view caption) {
  const auto [groups, size] = DrawGroups(MakeDiagram(plan, sizes));
  const auto [key, key_width] = DrawKey();
  const std::string name = Shorten(plan.name);
  const double width =
      2 * kMargin + std::max({size.x, key_width, TextWidth(name, kHeadingSize),
                              TextWidth(caption, kTitleSize)});
  return absl::StrCat(
      absl::StrFormat(
          R"(<svg xmlns="http://www.w3.org/2000/svg" width="%1$.0f" )"
          R"(height="%2$.0f" viewBox="0 0 %1$.0f %2$.0f">)"
          "\n",
          width, kHeaderHeight + size.y + 2 * kMargin),
      kStyle, "<rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n",
      Text(name, "heading", kHeadingSize, {kMargin, kMargin + 14}),
      Text(caption, "caption", kTitleSize, {kMargin, kMargin + 36}),
      Translated({kMargin, kMargin + 50}, key),
      Translated({(width - size.x) / 2, kMargin + kHeaderHeight}, groups),
      "</svg>\n");
}

}  // namespace ferrite::picture
