#include "plugins/lib/distance/points.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdlib>
#include <numeric>

#include "plugins/lib/distance/lines.hpp"
#include "plugins/lib/distance/row_reader.hpp"
#include "plugins/lib/distance/sphere.hpp"
#include "trivet/memory.hpp"

namespace trivet::kernels {
namespace {

// Two different values of which one is this large differ by more than 1e-154, whose square is a normal
// number.
constexpr double kSmallest = 1e-137;
// Narrower unit vectors are always stored: they take little room, and fill no SIMD vector.
constexpr Index kLeastComputedColumns = 8;

// Calls body(rows) on pieces of the rows, in parallel.
template <class Body>
void for_pieces(const Device& device, Index rows, Index columns, const Body& body) {
  constexpr Index kCellsPerTask = 1 << 16;
  device.for_ranges(rows, kCellsPerTask / columns + 1, [&](Range piece, int /*worker*/) { body(piece); });
}

bool is_borrowed(const Array& array) { return array.contiguous() && array.dtype() != TRIVET_INT64; }

// Whether any cell is not finite, above kLargest, or between 0 and kSmallest. Most inputs need only this
// pass. Sizes have the order of their bits, and integers' differences vectorise on every processor.
bool has_extreme_cells(const double* cells, Index count) {
  const auto bits = [](double size) { return std::bit_cast<std::int64_t>(size); };
  std::int64_t negative = 0;
  for (Index i = 0; i < count; ++i) {
    const std::int64_t size = bits(cells[i]) & INT64_MAX;
    negative |= (bits(kLargest) - size) | ((size - bits(kSmallest)) & -size);
  }
  return negative < 0;
}

void refuse_above(const Array& array, double largest, const std::string& name) {
  for (Index row = 0; row < array.rows(); ++row) {
    for (Index column = 0; column < array.columns(); ++column) {
      const double value = array(row, column);
      if (!std::isfinite(value))
        throw BadInput(fmt::format("{} is not a finite number", value), {name, row, column});
      if (std::abs(value) <= largest) continue;
      throw BadInput(
          fmt::format("{} is outside the range that distances can take, {} to {}. Rescale the column.", value,
                      -largest, largest),
          {name, row, column});
    }
  }
}

// Tiny values are harmless beside larger differences, but rows that differ in nothing else would lie 0 apart.
void refuse_vanishing_differences(const Array& array, const std::string& name) {
  const auto coarse = [&](Index row, Index column) {
    return std::abs(array(row, column)) < kSmallest ? 0 : array(row, column);
  };
  const auto before = [&](Index a, Index b) {
    for (Index c = 0; c < array.columns(); ++c) {
      if (coarse(a, c) != coarse(b, c)) return coarse(a, c) < coarse(b, c);
    }
    return false;
  };
  std::vector<Index> order(array.rows());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, before);
  for (Index i = 1; i < array.rows(); ++i) {
    if (before(order[i - 1], order[i])) continue;
    for (Index c = 0; c < array.columns(); ++c) {
      if (array(order[i - 1], c) == array(order[i], c)) continue;
      throw BadInput(
          fmt::format("this row differs from another only in values below {}, outside the range that "
                      "distances can take. Rescale the column.",
                      kSmallest),
          {name, order[i], c});
    }
  }
}

template <class T>
void copy_rows(const Array& array, Range rows, T* copy) {
  const trivet_value raw = array.raw();
  with_cells(raw.dtype, raw.data, [&](const auto* cells) {
    for (Index row = rows.begin; row < rows.end; ++row) {
      for (Index c = 0; c < raw.columns; ++c)
        copy[row * raw.columns + c] = static_cast<T>(cells[row * raw.row_stride + c * raw.column_stride]);
    }
  });
}

// Scales a row by a power of two if its squares would leave the range of float64, and returns the exponent
// that undoes it. That changes no bit of x / |x|.
int bring_into_range(std::span<double> row) {
  double largest = 0;
  for (const double cell : row) largest = std::max(largest, std::abs(cell));
  if (largest == 0 || (largest <= kLargest && largest >= std::sqrt(kSmallest))) return 0;
  const int exponent = std::ilogb(largest);
  for (double& cell : row) cell = std::scalbn(cell, -exponent);
  return exponent;
}

// Writes |x| for each row x, or 0 for a row of zeros. False if a length is no normal number.
template <class T>
bool measure_lengths(const T* cells, Range rows, Index columns, double* lengths) {
  // Between these, no square that counts underflows, and none overflows.
  constexpr double kShortest = 1e-60;
  constexpr double kLongest = 1e70;
  const std::vector<T> origin(columns);
  std::vector<const T*> lines(rows.size());
  for (Index i = 0; i < rows.size(); ++i) lines[i] = cells + (rows.begin + i) * columns;
  line_loops<T>().reduced_distances(Norm::kL2, origin.data(), lines, columns, lengths + rows.begin);
  for (Index i = 0; i < rows.size(); ++i) {
    double& length = lengths[rows.begin + i];
    if (length >= kShortest && length <= kLongest) continue;
    std::vector<double> row(lines[i], lines[i] + columns);
    const int exponent = bring_into_range(row);
    length = std::scalbn(reduced_distance(Norm::kL2, row.data(), origin.data(), columns), exponent);
    if (length != 0 && !std::isnormal(length)) return false;
  }
  return true;
}

// A row's cell on the zero axis. A unit vector's squares add up to 1 only to rounding, and this cell makes up
// for that: the total of its differences from a zero row is 2 or the next number, and the root of both is
// kRightAngleChord. So every kernel finds all rows equally far from a zero row, with no case of its own.
double cell_on_zero_axis(std::span<const double> unit) {
  double total = 0;
  for (const double cell : unit) total = accumulate(Norm::kL2, total, cell);
  if (total == 0) return 1;
  double difference = std::sqrt(2 - total);
  while (accumulate(Norm::kL2, total, difference) < 2) difference = std::nextafter(difference, 2.0);
  return 1 - difference;
}

}  // namespace

template <class T>
T* Points::allocate(Index count) {
  void* items = allocate_aligned(count * sizeof(T));
  owned_.push_back(std::shared_ptr<void>(items, std::free));
  return static_cast<T*>(items);
}

// Room for packed rows, in place of all that was stored.
template <class T>
T* Points::allocate_cells() {
  owned_.clear();
  T* cells = allocate<T>(rows_ * columns_);
  stored_ = {cells, std::is_same_v<T, float>, stored_.columns, columns_};
  return cells;
}

Points::Points(const Array& array, Metric metric, const Device& device, const std::string& name,
               UnitRows unit_rows)
    : metric_(metric.kind),
      rows_(array.rows()),
      columns_(metric == Metric::kHaversine ? 3 : array.columns()),
      stored_{array.raw().data, array.dtype() == TRIVET_FLOAT32, columns_, columns_} {
  if (array.columns() == 0) throw BadInput("there is no number column", {name});
  if (metric == Metric::kHaversine) {
    place_on_sphere(array, device, name, allocate_cells<double>());
    return;
  }
  take_cells(array, device, name);
  if (metric != Metric::kCosine) return;
  find_lengths(array, device, name);
  if (metric_.has_zero_rows) add_zero_axis(device);
  if (unit_rows == UnitRows::kStored || stored_.columns < kLeastComputedColumns)
    *this = pack(device, {0, rows_});
}

Points::Points(const Call& call, const char* name, UnitRows unit_rows)
    : Points(call.array(name), metric_named(call.text("metric")), call.device(), name, unit_rows) {
  if (rows_ == 0) throw BadInput("there are no rows", {name});
}

Index Points::bytes(const Array& array, Metric metric, UnitRows unit_rows) {
  constexpr Index kDouble = sizeof(double);
  if (metric == Metric::kHaversine) return array.rows() * 3 * kDouble;
  Index row = is_borrowed(array) ? 0 : array.columns() * (array.dtype() == TRIVET_FLOAT32 ? 4 : kDouble);
  if (metric == Metric::kCosine) {
    const bool stores = unit_rows == UnitRows::kStored || array.columns() < kLeastComputedColumns;
    row += (2 + (stores ? array.columns() + 2 : 0)) * kDouble;  // a length, and the zero axis
  }
  return array.rows() * row;
}

// The host hands over finite float32, and none of those is extreme. Under cosine the lengths tell the rest.
void Points::take_cells(const Array& array, const Device& device, const std::string& name) {
  const bool borrows = is_borrowed(array);
  const bool checks = array.dtype() == TRIVET_FLOAT64 && metric_ != Metric::kCosine;
  if (borrows && !checks) return;
  float* floats = !borrows && stored_.float32 ? allocate_cells<float>() : nullptr;
  double* doubles = !borrows && !stored_.float32 ? allocate_cells<double>() : nullptr;
  std::atomic<bool> extreme = false;
  // Each piece is checked while it is in cache.
  for_pieces(device, rows_, columns_, [&](Range rows) {
    if (floats != nullptr) copy_rows(array, rows, floats);
    if (doubles != nullptr) copy_rows(array, rows, doubles);
    if (checks && has_extreme_cells(stored_.row<double>(rows.begin), rows.size() * columns_)) extreme = true;
  });
  if (extreme) refuse_above(array, kLargest, name);
  if (extreme && metric_ == Metric::kEuclidean) refuse_vanishing_differences(array, name);
  has_tiny_cells_ = extreme;
}

void Points::find_lengths(const Array& array, const Device& device, const std::string& name) {
  // A float64 copy is this object's to divide, which spares every later read.
  auto* own = !owned_.empty() && !stored_.float32 ? const_cast<double*>(stored_.row<double>(0)) : nullptr;
  auto* lengths = allocate<double>(rows_);
  std::atomic<bool> all_normal = true;
  std::atomic<bool> zeros = false;
  for_pieces(device, rows_, columns_, [&](Range rows) {
    if (!visit([&](const auto* cells) { return measure_lengths(cells, rows, columns_, lengths); })) {
      all_normal = false;
      return;
    }
    for (Index row = rows.begin; row < rows.end; ++row) {
      if (lengths[row] == 0) {
        zeros = true;
        lengths[row] = 1;
      }
      if (own != nullptr)
        line_loops<double>().divide(own + row * columns_, columns_, lengths[row], own + row * columns_);
    }
  });
  metric_.has_zero_rows = zeros;
  if (own == nullptr) stored_.lengths = lengths;
  if (all_normal) return;

  // A row lies at the very end of float64's range, or beyond it.
  refuse_above(array, kInfinity, name);
  auto* copy = allocate_cells<double>();
  copy_rows(array, {0, rows_}, copy);
  for (Index row = 0; row < rows_; ++row) bring_into_range(std::span(copy + row * columns_, columns_));
  find_lengths(array, device, name);
}

void Points::add_zero_axis(const Device& device) {
  const Index sources = stored_.selection != nullptr
                            ? 1 + *std::max_element(stored_.selection, stored_.selection + rows_)
                            : rows_;
  auto* cells = allocate<double>(sources);
  for_pieces(device, rows_, columns_, [&](Range rows) {
    std::vector<double> unit(columns_);
    for (Index row = rows.begin; row < rows.end; ++row) {
      read(row, unit.data());
      cells[stored_.source(row)] = cell_on_zero_axis(unit);
    }
  });
  stored_.on_zero_axis = cells;
  ++columns_;
}

Points Points::select(std::vector<std::int32_t> rows) const {
  for (std::int32_t& row : rows) row = static_cast<std::int32_t>(stored_.source(row));
  const auto selection = std::make_shared<const std::vector<std::int32_t>>(std::move(rows));
  Points some = *this;
  some.rows_ = std::ssize(*selection);
  some.stored_.selection = selection->data();
  some.owned_.push_back(selection);
  return some;
}

Points Points::as_wide_as(const Points& points, const Device& device) const {
  Points matched = *this;
  if (points.columns_ > columns_ && stored_.on_zero_axis == nullptr) matched.add_zero_axis(device);
  matched.columns_ = points.columns_;
  return matched;
}

Points Points::pack(const Device& device, Range rows) const {
  Points packed = *this;
  packed.rows_ = rows.size();
  if (is_packed()) {
    packed.stored_.cells = static_cast<const char*>(stored_.cells) + rows.begin * row_bytes();
    if (stored_.on_zero_axis != nullptr) packed.stored_.on_zero_axis += rows.begin;
    return packed;
  }
  if (is_float32()) {
    auto* cells = packed.allocate_cells<float>();
    for_pieces(device, rows.size(), columns_, [&](Range some) {
      for (Index i = some.begin; i < some.end; ++i)
        std::copy_n(stored_.row<float>(stored_.source(rows.begin + i)), columns_, cells + i * columns_);
    });
    return packed;
  }
  auto* cells = packed.allocate_cells<double>();
  auto* on_zero_axis = stored_.on_zero_axis != nullptr ? packed.allocate<double>(rows.size()) : nullptr;
  packed.stored_.on_zero_axis = on_zero_axis;
  for_pieces(device, rows.size(), columns_, [&](Range some) {
    for (Index i = some.begin; i < some.end; ++i) {
      read(rows.begin + i, cells + i * columns_);
      if (on_zero_axis != nullptr) on_zero_axis[i] = stored_.on_zero_axis[stored_.source(rows.begin + i)];
    }
  });
  return packed;
}

void Points::read(Index row, double* out) const {
  const Index source = stored_.source(row);
  const auto convert = [&]<class T>(const T* cells) {
    if (stored_.lengths == nullptr) std::copy_n(cells, stored_.columns, out);
    if (stored_.lengths != nullptr)
      line_loops<T>().divide(cells, stored_.columns, stored_.lengths[source], out);
  };
  stored_.float32 ? convert(stored_.row<float>(source)) : convert(stored_.row<double>(source));
  if (columns_ > stored_.columns) out[stored_.columns] = stored_.on_zero_axis[source];
}

double Points::reduced_distance(Index a, Index b) const {
  return with_reader(*this, [&](auto read_a) {
    auto read_b = read_a;
    return kernels::reduced_distance(norm(), read_a(a), read_b(b), columns_);
  });
}

}  // namespace trivet::kernels
