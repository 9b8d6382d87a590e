// Union-find over items numbered from 0.
#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "trivet/error.hpp"

namespace trivet::kernels {

class DisjointSets {
 public:
  explicit DisjointSets(Index items) : parent_(items, -1), count_(items) {}

  [[nodiscard]] Index count() const { return count_; }
  [[nodiscard]] std::int32_t size(std::int32_t root) const { return -parent_[root]; }
  void prefetch(std::int32_t item) const { __builtin_prefetch(&parent_[item]); }

  std::int32_t root(std::int32_t item) {
    while (parent_[item] >= 0) {
      const std::int32_t parent = parent_[item];
      if (parent_[parent] < 0) return parent;
      item = parent_[item] = parent_[parent];
    }
    return item;
  }

  // Returns the root of the set that now holds both.
  std::int32_t join(std::int32_t a, std::int32_t b) {
    a = root(a);
    b = root(b);
    if (a == b) return a;
    if (size(a) < size(b)) std::swap(a, b);
    parent_[a] += parent_[b];
    parent_[b] = a;
    --count_;
    return a;
  }

  // Numbers the sets by first appearance, and writes each item's number.
  void label(std::span<Index> labels) {
    std::vector<std::int32_t> numbers(parent_.size(), -1);
    std::int32_t next = 0;
    for (std::int32_t item = 0; item < std::ssize(labels); ++item) {
      std::int32_t& number = numbers[root(item)];
      if (number < 0) number = next++;
      labels[item] = number;
    }
  }

 private:
  std::vector<std::int32_t> parent_;  // of a root: minus the size of its set
  Index count_;
};

}  // namespace trivet::kernels
