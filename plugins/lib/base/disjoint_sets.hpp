// Union-find over items numbered from 0, with path halving (Tarjan and van Leeuwen 1984).
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <span>

#include "trivet/error.hpp"
#include "trivet/memory.hpp"

namespace trivet::kernels {

// Join the sets of one object in only one way: by size, or else by index and by attach().
class DisjointSets {
 public:
  explicit DisjointSets(Index items) : parents_(items, kAlone) {}

  [[gnu::always_inline]] void prefetch(std::int32_t item) const { __builtin_prefetch(&parents_[item]); }

  // Workers may call it at once: whatever one of them stores in an item is an ancestor of that item.
  std::int32_t root(std::int32_t item) {
    for (std::int32_t above = parent(item).load(kRelaxed); above >= 0; above = parent(item).load(kRelaxed)) {
      const std::int32_t next = parent(above).load(kRelaxed);
      if (next < 0) return above;
      parent(item).store(next, kRelaxed);
      item = next;
    }
    return item;
  }

  // For one thread. Returns the root of the set that now holds both.
  std::int32_t join_by_size(std::int32_t a, std::int32_t b) {
    a = root(a);
    b = root(b);
    if (a == b) return a;
    if (size(a) < size(b)) std::swap(a, b);
    parents_[a] += parents_[b];
    parents_[b] = a;
    return a;
  }
  // Of a set that was joined by size.
  [[nodiscard]] std::int32_t size(std::int32_t root) const { return -parents_[root]; }

  // For many workers at once. The lower root stays, so no race can close a loop. True if they were apart.
  bool join_by_index(std::int32_t a, std::int32_t b) {
    while (true) {
      a = root(a);
      b = root(b);
      if (a == b) return false;
      std::int32_t expected = kAlone;
      if (parent(std::max(a, b)).compare_exchange_strong(expected, std::min(a, b), kRelaxed)) return true;
    }
  }

  // Hangs a root under any item; under itself, it stays a root. Workers may attach different roots at once,
  // and the caller rules out loops.
  void attach(std::int32_t root, std::int32_t under) {
    parent(root).store(under == root ? kAlone : under, kRelaxed);
  }

  // Numbers the sets by first appearance, writes each item's number, and returns how many sets there are.
  template <class Label>
  Index label(std::span<Label> labels) {
    std::ranges::fill(labels, -1);
    Label sets = 0;
    for (std::int32_t item = 0; item < std::ssize(labels); ++item) {
      Label& number = labels[root(item)];
      if (number < 0) number = sets++;
      labels[item] = number;
    }
    return sets;
  }

 private:
  static constexpr std::int32_t kAlone = -1;
  static constexpr auto kRelaxed = std::memory_order_relaxed;
  std::atomic_ref<std::int32_t> parent(std::int32_t item) { return std::atomic_ref(parents_[item]); }

  RawVector<std::int32_t> parents_;  // negative in a root: minus the size of its set, if joined by size
};

}  // namespace trivet::kernels
