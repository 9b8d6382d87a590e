// An input's rows, checked and made ready for a metric.
#pragma once

#include <memory>
#include <string>

#include "plugins/lib/distance/metric.hpp"
#include "trivet/call.hpp"

namespace trivet::kernels {

// Contiguous float32 or float64 rows: the input's own where it has that layout, else a float64 copy. For
// cosine and haversine they are float64 unit vectors (haversine's have three columns). Copies share the rows.
class Points {
 public:
  // Throws BadInput, naming the cell of input `name`, for a value that is not finite or that the metric
  // cannot take. There may be no rows.
  Points(const Array& array, Metric metric, const Device& device, const std::string& name);
  // The input `name` under the call's parameter `metric`. No rows are an error.
  Points(const Call& call, const char* name);

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index columns() const { return columns_; }
  [[nodiscard]] Metric metric() const { return metric_; }
  [[nodiscard]] Norm norm() const { return norm_of(metric_); }
  [[nodiscard]] bool is_float32() const { return float32_; }
  [[nodiscard]] const void* data() const { return data_; }
  [[nodiscard]] Index row_bytes() const { return columns_ * (float32_ ? 4 : 8); }

  // Calls `use` with the first cell, as a const float* or a const double*.
  template <class Use>
  decltype(auto) visit(Use&& use) const {
    if (float32_) return use(static_cast<const float*>(data_));
    return use(static_cast<const double*>(data_));
  }

  double operator()(Index row, Index column) const {
    return visit([&](const auto* cells) -> double { return cells[row * columns_ + column]; });
  }

  // Between this set's row `a` and row `b` of `other`, which is as wide.
  [[nodiscard]] double reduced_distance(Index a, const Points& other, Index b) const {
    return visit([&](const auto* mine) {
      return other.visit([&](const auto* theirs) {
        return kernels::reduced_distance(norm(), mine + a * columns_, theirs + b * columns_, columns_);
      });
    });
  }
  [[nodiscard]] double reduced_distance(Index a, Index b) const { return reduced_distance(a, *this, b); }
  [[nodiscard]] double distance(Index a, Index b) const {
    return distance_from_reduced(metric_, reduced_distance(a, b));
  }

 private:
  Metric metric_;
  Index rows_;
  Index columns_;
  bool float32_ = false;
  const void* data_ = nullptr;
  std::shared_ptr<void> copy_;
};

// Throws BadInput, naming the cell of input `name`, unless there are rows and the distances are finite, not
// negative, zero on the diagonal and symmetric to rounding. Where the two triangles differ, the upper one
// counts.
void check_distances(const Distances& distances, const Device& device, const std::string& name);

}  // namespace trivet::kernels
