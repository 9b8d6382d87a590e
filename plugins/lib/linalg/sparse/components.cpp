#include "plugins/lib/linalg/sparse/components.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>

#include "plugins/lib/base/disjoint_sets.hpp"
#include "plugins/lib/linalg/sparse/structure.hpp"

namespace trivet::linalg {

Components::Components(Index rows) : starts_{0, rows}, rows_(rows) {
  std::iota(rows_.begin(), rows_.end(), 0);
  places_ = rows_;
}

Components::Components(std::span<const std::int32_t> labels, Index count)
    : starts_(count + 1), rows_(labels.size()), places_(labels.size()) {
  for (const std::int32_t label : labels) ++starts_[label + 1];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  std::vector<Index> next = starts_;
  for (std::int32_t row = 0; row < std::ssize(labels); ++row) {
    places_[row] = static_cast<std::int32_t>(next[labels[row]]++);
    rows_[places_[row]] = row;
  }
}

// Only a stored zero can lead out of a component. So the rows are copied whole, side by side, and any such
// entries are dropped afterwards.
SparseRows Components::extract(const Device& device, const Csr& matrix, Index component) const {
  constexpr Index kRowsAhead = 8;  // a component's rows may lie scattered
  const auto rows = rows_of(component);
  const Index count = std::ssize(rows);
  SparseRows part;
  part.offsets.resize(count + 1);
  for (Index i = 0; i < count; ++i)
    part.offsets[i + 1] = part.offsets[i] + std::ssize(matrix.columns_of(rows[i]));
  part.columns.resize(part.offsets.back());
  part.values.resize(part.offsets.back());
  const auto first = static_cast<std::int32_t>(starts_[component]);
  const auto inside = [count](std::int32_t column) { return column >= 0 && column < count; };
  std::atomic<bool> leads_out = false;
  for_each_row(device, {0, count}, [&](Index i) {
    const Index ahead = matrix.offsets[rows[std::min(i + kRowsAhead, count - 1)]];
    __builtin_prefetch(matrix.columns + ahead);
    __builtin_prefetch(matrix.values + ahead);
    __builtin_prefetch(matrix.values + ahead + 8);
    const Index end = matrix.offsets[rows[i] + 1];
    for (Index at = matrix.offsets[rows[i]], to = part.offsets[i]; at < end; ++at, ++to) {
      part.values[to] = matrix.values[at];
      if (!inside(part.columns[to] = places_[matrix.columns[at]] - first)) leads_out = true;
    }
  });
  for (Index i = 0, at = 0, to = 0; leads_out && i < count; ++i) {
    for (; at < part.offsets[i + 1]; ++at) {
      if (!inside(part.columns[at])) continue;
      part.columns[to] = part.columns[at];
      part.values[to++] = part.values[at];
    }
    part.offsets[i + 1] = to;
  }
  return part;
}

// Each row first hangs on the first lower row that it is coupled to. In most meshes that leaves a single
// tree.
Components connected_components(const Device& device, const Csr& matrix, const std::optional<Csr>& other,
                                double ignored) {
  kernels::DisjointSets sets(matrix.rows);
  std::atomic<Index> roots = 0;
  device.for_ranges(matrix.rows, kRowGrain, [&](Range rows, int /*worker*/) {
    for (auto row = static_cast<std::int32_t>(rows.begin); row < rows.end; ++row) {
      Index at = matrix.offsets[row];
      const Index end = matrix.offsets[row + 1];
      while (at < end && std::abs(matrix.values[at]) <= ignored) ++at;
      if (at < end && matrix.columns[at] < row) {
        sets.attach(row, matrix.columns[at]);
      } else {
        ++roots;
      }
    }
  });
  Index count = roots;
  const auto join_coupled = [&](const Csr& coupling) {
    for (std::int32_t row = 0; row < coupling.rows && count > 1; ++row) {
      for (Index at = coupling.offsets[row]; at < coupling.offsets[row + 1] && coupling.columns[at] < row;
           ++at) {
        if (std::abs(coupling.values[at]) > ignored && sets.join_by_index(row, coupling.columns[at])) --count;
      }
    }
  };
  join_coupled(matrix);
  if (other) join_coupled(*other);
  if (count == 1) return Components(matrix.rows);
  RawVector<std::int32_t> labels(matrix.rows);
  sets.label<std::int32_t>(labels);
  return {labels, count};
}

}  // namespace trivet::linalg
