#include "ferrite/tools/picture/layout.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <map>
#include <tuple>
#include <utility>

namespace ferrite::picture {
namespace {

using enum Block::Pin;

// The layer of each block.
std::vector<int> AssignLayers(std::span<const Block> blocks,
                              std::span<const Link> links) {
  const int count = blocks.size();
  std::vector<std::vector<int>> before(count), after(count);
  for (const Link& link : links) {
    before[link.to].push_back(link.from);
    after[link.from].push_back(link.to);
  }
  const int first_free = std::ranges::count(blocks, kTop, &Block::pin) > 0;
  std::vector<int> layers(count);
  int last = 0;
  for (int i = 0; i < count; ++i) {
    if (blocks[i].pin != kTop) layers[i] = first_free;
    for (const int j : before[i])
      layers[i] = std::max(layers[i], layers[j] + 1);
    if (blocks[i].pin != kBottom) last = std::max(last, layers[i]);
  }
  // A block sinks towards its users if that makes the links no longer in all.
  for (int i = count; i-- > 0;) {
    if (blocks[i].pin == kBottom) layers[i] = last + 1;
    if (blocks[i].pin != kFree || after[i].empty() ||
        before[i].size() > after[i].size()) {
      continue;
    }
    layers[i] = last;
    for (const int j : after[i]) layers[i] = std::min(layers[i], layers[j] - 1);
  }
  return layers;
}

// The ascending values that are nearest to `values`, in least squares.
std::vector<double> NearestAscending(std::span<const double> values) {
  struct Pool {
    double mean() const { return sum / count; }
    double sum;
    int count;
  };
  std::vector<Pool> pools;
  for (const double value : values) {
    Pool pool = {value, 1};
    for (; !pools.empty() && pools.back().mean() > pool.mean();
         pools.pop_back()) {
      pool = {pool.sum + pools.back().sum, pool.count + pools.back().count};
    }
    pools.push_back(pool);
  }
  std::vector<double> result;
  for (const Pool& pool : pools) {
    result.insert(result.end(), pool.count, pool.mean());
  }
  return result;
}

class Arranger {
 public:
  Arranger(std::span<const Block> blocks, std::span<const Link> links,
           Point gap)
      : blocks_(blocks), links_(links), gap_(gap) {
    const std::vector<int> layers = AssignLayers(blocks, links);
    for (size_t i = 0; i < blocks.size(); ++i) {
      AddSlot(layers[i], blocks[i].width);
    }
    for (const Link& link : links) AddPath(link);
  }

  Layout Run() && {
    constexpr int kOrderingSweeps = 12;
    constexpr int kStraighteningSweeps = 24;
    for (const std::vector<int>& layer : layers_) {
      Place(layer, std::vector<double>(layer.size()));
    }
    auto best = std::pair(slots_, layers_);
    int64_t fewest = std::numeric_limits<int64_t>::max();
    for (int sweep = 0; sweep < kOrderingSweeps; ++sweep) {
      Sweep(/*downwards=*/sweep % 2 == 0, /*reorder=*/true);
      if (const int64_t crossings = CountCrossings(); crossings <= fewest) {
        fewest = crossings;
        best = {slots_, layers_};
      }
    }
    std::tie(slots_, layers_) = std::move(best);
    for (int sweep = 0; sweep < kStraighteningSweeps; ++sweep) {
      Sweep(/*downwards=*/sweep % 2 == 0, /*reorder=*/false);
    }
    return Finish();
  }

 private:
  // A piece of a link, from a slot to one in the next or previous layer.
  struct Tie {
    int other;
    double own_offset;
    double other_offset;
  };

  // A block, or else the place where a link passes through a layer.
  struct Slot {
    int layer = 0;
    double width = 0;
    double x = 0;  // of its middle
    std::vector<Tie> up, down;
  };

  bool IsBlock(int slot) const { return slot < std::ssize(blocks_); }

  int AddSlot(int layer, double width) {
    if (layer >= std::ssize(layers_)) layers_.resize(layer + 1);
    layers_[layer].push_back(slots_.size());
    slots_.push_back({layer, width});
    return layers_[layer].back();
  }

  void AddPath(const Link& link) {
    std::vector<int>& path = paths_.emplace_back();
    int last = link.from;
    double offset = link.from_offset;
    const auto tie = [&](int next, double next_offset) {
      slots_[last].down.push_back({next, offset, next_offset});
      slots_[next].up.push_back({last, next_offset, offset});
    };
    while (slots_[last].layer + 1 < slots_[link.to].layer) {
      const auto [next, is_new] = continuations_.try_emplace({last, offset});
      if (is_new) {
        next->second = AddSlot(slots_[last].layer + 1, 0);
        tie(next->second, 0);
      }
      path.push_back(last = next->second);
      offset = 0;
    }
    tie(link.to, link.to_offset);
  }

  // Where a slot would make its ties upright, on the whole. Those within a
  // long link count for more, so that it runs straight.
  double Wish(int id, bool up, bool down) const {
    const Slot& slot = slots_[id];
    double sum = 0, weights = 0;
    const auto add = [&](const std::vector<Tie>& ties) {
      for (const Tie& tie : ties) {
        const double weight = IsBlock(id) == IsBlock(tie.other) ? 4 : 1;
        sum +=
            weight * (slots_[tie.other].x + tie.other_offset - tie.own_offset);
        weights += weight;
      }
    };
    if (up || slot.down.empty()) add(slot.up);
    if (down || slot.up.empty()) add(slot.down);
    return weights > 0 ? sum / weights : slot.x;
  }

  // Puts a layer's slots as near to `wishes` as their order and widths allow.
  void Place(const std::vector<int>& layer, std::vector<double> wishes) {
    std::vector<double> packed(layer.size());
    for (size_t i = 1; i < layer.size(); ++i) {
      const int left = layer[i - 1], right = layer[i];
      packed[i] = packed[i - 1] +
                  (slots_[left].width + slots_[right].width) / 2 +
                  (IsBlock(left) || IsBlock(right) ? gap_.x : gap_.x / 2);
      wishes[i] -= packed[i];
    }
    const std::vector<double> shifts = NearestAscending(wishes);
    for (size_t i = 0; i < layer.size(); ++i) {
      slots_[layer[i]].x = packed[i] + shifts[i];
    }
  }

  // When it reorders, a layer heeds only the one just visited; otherwise both.
  void Sweep(bool downwards, bool reorder) {
    const auto wish = [&](int slot) {
      return Wish(slot, downwards || !reorder, !downwards || !reorder);
    };
    for (size_t i = 0; i < layers_.size(); ++i) {
      std::vector<int>& layer = layers_[downwards ? i : layers_.size() - 1 - i];
      if (reorder) std::ranges::stable_sort(layer, {}, wish);
      std::vector<double> wishes;
      for (const int slot : layer) wishes.push_back(wish(slot));
      Place(layer, std::move(wishes));
    }
  }

  int64_t CountCrossings() const {
    int64_t crossings = 0;
    for (const std::vector<int>& layer : layers_) {
      std::vector<std::pair<double, double>> ends;
      for (const int slot : layer) {
        for (const Tie& tie : slots_[slot].down) {
          const double top = slots_[slot].x + tie.own_offset;
          const double bottom = slots_[tie.other].x + tie.other_offset;
          crossings += std::ranges::count_if(ends, [&](const auto& other) {
            return (top - other.first) * (bottom - other.second) < 0;
          });
          ends.emplace_back(top, bottom);
        }
      }
    }
    return crossings;
  }

  // The top and bottom of each layer. Links that move far get more room.
  std::vector<std::pair<double, double>> Bands() const {
    std::vector<std::pair<double, double>> bands;
    for (const std::vector<int>& layer : layers_) {
      double height = 0, shift = 0;
      for (const int slot : layer) {
        if (IsBlock(slot)) height = std::max(height, blocks_[slot].height);
        for (const Tie& tie : slots_[slot].up) {
          shift =
              std::max(shift, std::abs(slots_[slot].x + tie.own_offset -
                                       slots_[tie.other].x - tie.other_offset));
        }
      }
      const double room = std::clamp(shift / 5, gap_.y, 3 * gap_.y);
      const double top = bands.empty() ? 0 : bands.back().second + room;
      bands.emplace_back(top, top + height);
    }
    return bands;
  }

  Layout Finish() {
    if (slots_.empty()) return {};
    double left = std::numeric_limits<double>::infinity(), right = -left;
    for (const Slot& slot : slots_) {
      left = std::min(left, slot.x - slot.width / 2);
      right = std::max(right, slot.x + slot.width / 2);
    }
    for (Slot& slot : slots_) slot.x -= left;
    const auto bands = Bands();
    Layout layout = {.width = right - left, .height = bands.back().second};
    for (size_t i = 0; i < blocks_.size(); ++i) {
      const auto [top, bottom] = bands[slots_[i].layer];
      const bool is_source = slots_[i].up.empty();
      layout.tops.push_back(
          {slots_[i].x, is_source ? bottom - blocks_[i].height : top});
    }
    for (size_t i = 0; i < links_.size(); ++i) {
      const Link& link = links_[i];
      const Point from = layout.tops[link.from], to = layout.tops[link.to];
      const double start = from.x + link.from_offset;
      std::vector<Point> route = {
          {start, from.y + blocks_[link.from].height},
          {start, bands[slots_[link.from].layer].second}};
      for (const int slot : paths_[i]) {
        const auto [top, bottom] = bands[slots_[slot].layer];
        route.insert(route.end(),
                     {{slots_[slot].x, top}, {slots_[slot].x, bottom}});
      }
      route.push_back({to.x + link.to_offset, to.y});
      layout.routes.push_back(std::move(route));
    }
    return layout;
  }

  std::span<const Block> blocks_;
  std::span<const Link> links_;
  Point gap_;
  std::vector<Slot> slots_;               // the blocks come first
  std::vector<std::vector<int>> layers_;  // slots, from left to right
  std::vector<std::vector<int>> paths_;   // the slots that each link passes
  // The slot in the next layer for links that leave a slot at an offset.
  std::map<std::pair<int, double>, int> continuations_;
};

}  // namespace

Layout LayOut(std::span<const Block> blocks, std::span<const Link> links,
              Point gap) {
  return Arranger(blocks, links, gap).Run();
}

}  // namespace ferrite::picture
