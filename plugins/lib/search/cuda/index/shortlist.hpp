// The k nearest rows that a query has met so far.
#pragma once

#include "plugins/lib/search/cuda/index/rows.hpp"

namespace trivet::kernels::cuda {

struct Entry {
  double reduced;
  Int row;

  [[nodiscard]] TRIVET_PORTABLE bool before(const Entry& other) const {
    return reduced < other.reduced || (reduced == other.reduced && row < other.row);
  }
};

// The row of an entry that is still free. Any real row at the same reduced distance comes before it.
inline constexpr Int kNoRow = INT32_MAX;

// A heap with the farthest entry on top, always full. The lists of a batch are interleaved, `stride` apart.
// Cells are volatile because warps on other multiprocessors take turns at one list.
class Shortlist {
 public:
  TRIVET_PORTABLE Shortlist(volatile double* reduced, volatile Int* rows, Index stride, Int k)
      : reduced_(reduced), rows_(rows), stride_(stride), k_(k) {}

  // No greater reduced distance can enter. It never grows, so it may be read while another thread changes the
  // list.
  [[nodiscard]] TRIVET_PORTABLE double limit() const { return reduced_[0]; }

  TRIVET_PORTABLE void close() const { reduced_[0] = 0; }

  // False if the entry is not among the k nearest.
  [[nodiscard]] TRIVET_PORTABLE bool offer(Entry entry) const {
    if (!entry.before(at(0))) return false;
    replace_top(entry, k_);
    return true;
  }

  // Calls take(rank, entry) for each entry, the farthest first. This uses up the list.
  template <class Take>
  TRIVET_PORTABLE void empty_into(const Take& take) const {
    for (Int rank = k_ - 1; rank >= 0; --rank) {
      take(rank, at(0));
      replace_top(at(rank), rank);
    }
  }

 private:
  [[nodiscard]] TRIVET_PORTABLE Entry at(Index i) const {
    return {reduced_[i * stride_], rows_[i * stride_]};
  }
  TRIVET_PORTABLE void put(Index i, Entry entry) const {
    reduced_[i * stride_] = entry.reduced;
    rows_[i * stride_] = entry.row;
  }

  TRIVET_PORTABLE void replace_top(Entry entry, Index size) const {
    Index hole = 0;
    for (Index left = 1; left < size; left = 2 * hole + 1) {
      const Index right = left + 1 < size ? left + 1 : left;
      const Entry a = at(left);
      const Entry b = at(right);
      const Entry farther = a.before(b) ? b : a;
      if (!entry.before(farther)) break;
      put(hole, farther);
      hole = a.before(b) ? right : left;
    }
    put(hole, entry);
  }

  volatile double* reduced_;
  volatile Int* rows_;
  Index stride_;
  Int k_;
};

}  // namespace trivet::kernels::cuda
