// The connected components of a sparse symmetric matrix, or of a pair: the parts that no entry couples.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "plugins/lib/linalg/sparse/csr.hpp"
#include "trivet/device.hpp"

namespace trivet::linalg {

class Components {
 public:
  // All rows in one.
  explicit Components(Index rows);
  // `labels` has each row's component.
  Components(std::span<const std::int32_t> labels, Index count);

  [[nodiscard]] Index count() const { return std::ssize(starts_) - 1; }
  // Ascending.
  [[nodiscard]] std::span<const std::int32_t> rows_of(Index component) const {
    return {rows_.data() + starts_[component], rows_.data() + starts_[component + 1]};
  }
  [[nodiscard]] bool holds(Index component, Index row) const {
    return places_[row] >= starts_[component] && places_[row] < starts_[component + 1];
  }
  // The rows and columns of `matrix` that belong to a component. It starts no parallel loop for kRowGrain
  // rows or fewer.
  [[nodiscard]] SparseRows extract(const Device& device, const Csr& matrix, Index component) const;

 private:
  std::vector<Index> starts_;
  RawVector<std::int32_t> rows_;
  RawVector<std::int32_t> places_;  // where each row stands in `rows_`
};

// Numbered by their first rows. An entry no larger in magnitude than `ignored` joins nothing.
Components connected_components(const Device& device, const Csr& matrix, const std::optional<Csr>& other,
                                double ignored = 0);

}  // namespace trivet::linalg
