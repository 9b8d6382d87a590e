// Splits a problem into the parts that no entry of either matrix couples.
#pragma once

#include <optional>
#include <span>

#include "plugins/lib/linalg/sparse/csr.hpp"
#include "trivet/device.hpp"

namespace trivet::linalg {

// Components are numbered by their first rows. A stored zero joins nothing.
class Components {
 public:
  Components(const Device& device, const Csr& matrix, const std::optional<Csr>& mass);

  [[nodiscard]] Index count() const { return std::ssize(starts_) - 1; }
  // Ascending.
  [[nodiscard]] std::span<const std::int32_t> rows_of(Index component) const {
    return {rows_.data() + starts_[component], rows_.data() + starts_[component + 1]};
  }
  // The rows and columns of `matrix` that belong to a component.
  [[nodiscard]] SparseRows extract(const Csr& matrix, Index component) const;

 private:
  std::vector<Index> starts_;
  RawVector<std::int32_t> rows_;
  RawVector<std::int32_t> places_;  // where each row stands in `rows_`
};

}  // namespace trivet::linalg
