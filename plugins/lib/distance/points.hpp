// An input's rows, checked, and placed in the space where a metric is a norm (see metric.hpp).
//
// Under haversine a row is its place's unit vector, of three columns. Under cosine it is x / |x|. A row of
// zeros has no direction, so where there is one all rows get a further column, the zero axis, and the zero
// row is that axis' unit vector: at a right angle to every other row, and 0 from its like.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "plugins/lib/distance/metric.hpp"
#include "plugins/lib/distance/row_set.hpp"
#include "trivet/call.hpp"

namespace trivet::kernels {

// Under cosine, whether the unit vectors are stored in float64, or computed whenever a row is read. The first
// suits steps that read each row many times. The cells have the same bits either way.
enum class UnitRows { kStored, kOnRead };

// Where the cells lie. All but `selection` is numbered by the rows of the source.
struct StoredRows {
  const void* cells = nullptr;
  bool float32 = false;
  Index columns = 0;                        // without the zero axis
  Index stride = 0;                         // in cells
  const std::int32_t* selection = nullptr;  // each row's row of the source; null: the same
  const double* lengths = nullptr;          // by which the cells are divided; null: they are not
  const double* on_zero_axis = nullptr;     // 1 for a row of zeros, and otherwise within rounding of 0

  [[nodiscard]] Index source(Index row) const { return selection != nullptr ? selection[row] : row; }
  [[nodiscard]] double length(Index source) const { return lengths != nullptr ? lengths[source] : 1; }
  template <class T>
  [[nodiscard]] const T* row(Index source) const {
    return static_cast<const T*>(cells) + source * stride;
  }
};

// It borrows the input's cells if they are contiguous float32 or float64. Copies share the rows.
class Points final : public RowSet {
 public:
  // Throws BadInput, naming the cell of input `name`, for a value that is not finite or that the metric
  // cannot take. There may be no rows.
  Points(const Array& array, Metric metric, const Device& device, const std::string& name,
         UnitRows unit_rows = UnitRows::kStored);
  // The input `name` under the call's parameter `metric`. No rows are an error.
  Points(const Call& call, const char* name, UnitRows unit_rows = UnitRows::kStored);
  // The most that the constructor allocates.
  static Index bytes(const Array& array, Metric metric, UnitRows unit_rows = UnitRows::kStored);

  // Some of the rows, with no copy of their cells.
  [[nodiscard]] Points select(std::vector<std::int32_t> rows) const;
  // These rows with the zero axis if `points` have it, and else without, as their queries must be.
  [[nodiscard]] Points as_wide_as(const Points& points, const Device& device) const;
  // Adjacent rows, packed: a copy, unless they already are.
  [[nodiscard]] Points pack(const Device& device, Range rows) const;

  [[nodiscard]] Index rows() const override { return rows_; }
  [[nodiscard]] Index columns() const { return columns_; }
  [[nodiscard]] Metric metric() const { return metric_; }
  [[nodiscard]] Norm norm() const { return norm_of(metric_); }
  // Whether some cells are so small that their squares underflow.
  [[nodiscard]] bool has_tiny_cells() const { return has_tiny_cells_; }
  // Whether it is a row of zeros under cosine.
  [[nodiscard]] bool is_zero(Index row) const {
    return metric_.has_zero_rows && stored_.on_zero_axis[stored_.source(row)] == 1;
  }

  [[nodiscard]] const StoredRows& stored() const { return stored_; }
  // Whether the rows are computed from what is stored.
  [[nodiscard]] bool is_computed() const { return stored_.lengths != nullptr || columns_ > stored_.stride; }
  // Whether they are stored as they are, row after row. UnitRows::kStored makes them so.
  [[nodiscard]] bool is_packed() const {
    return stored_.lengths == nullptr && stored_.selection == nullptr && columns_ == stored_.stride;
  }
  // These two tell the rows' type once packed.
  [[nodiscard]] bool is_float32() const { return stored_.float32 && !is_computed(); }
  [[nodiscard]] Index row_bytes() const { return columns_ * (is_float32() ? 4 : 8); }

  // The first cell, of packed rows only. visit() calls `use` with it, as a const float* or a const double*.
  [[nodiscard]] const void* data() const {
    if (!is_packed()) throw Failure("these points must be packed before their cells are read in place");
    return stored_.cells;
  }
  template <class Use>
  decltype(auto) visit(Use&& use) const {
    if (stored_.float32) return use(static_cast<const float*>(data()));
    return use(static_cast<const double*>(data()));
  }

  // Writes a row's cells.
  void read(Index row, double* out) const;
  double operator()(Index row, Index column) const {
    const Index source = stored_.source(row);
    if (column == stored_.columns) return stored_.on_zero_axis[source];
    const double cell =
        stored_.float32 ? stored_.row<float>(source)[column] : stored_.row<double>(source)[column];
    return stored_.lengths != nullptr ? cell / stored_.lengths[source] : cell;
  }

  [[nodiscard]] double reduced_distance(Index a, Index b) const;

 private:
  template <class T>
  T* allocate(Index count);
  template <class T>
  T* allocate_cells();
  void take_cells(const Array& array, const Device& device, const std::string& name);
  void find_lengths(const Array& array, const Device& device, const std::string& name);
  void add_zero_axis(const Device& device);

  Metric metric_;
  Index rows_;
  Index columns_;
  bool has_tiny_cells_ = false;
  StoredRows stored_;
  std::vector<std::shared_ptr<const void>> owned_;  // what `stored_` points to, unless it is borrowed
};

}  // namespace trivet::kernels
