#include "plugins/lib/distance/points.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cctype>
#include <cstdlib>
#include <numbers>
#include <numeric>
#include <vector>

#include "trivet/memory.hpp"

namespace trivet::kernels {
namespace {

// Two different values of which one is this large differ by more than 1e-154, whose square is a normal
// number.
constexpr double kSmallest = 1e-137;
constexpr Index kCellsPerTask = 1 << 16;

Index rows_per_task(Index columns) { return std::max<Index>(1, kCellsPerTask / columns); }

// The lowest row for which `is_bad` holds, or `rows`: the same on every device.
template <class IsBad>
Index first_row(const Device& device, Index rows, Index columns, const IsBad& is_bad) {
  std::vector<Index> first(device.workers(), rows);
  device.for_ranges(rows, rows_per_task(columns), [&](Range range, int worker) {
    for (Index row = range.begin; row < std::min(range.end, first[worker]); ++row) {
      if (is_bad(row)) first[worker] = row;
    }
  });
  return std::ranges::min(first);
}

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

// x / |x|. Scaling by a power of two first changes no bit of that, and keeps the squares in range. False for
// zeros.
bool make_unit(double* row, Index columns) {
  double largest = 0;
  for (Index c = 0; c < columns; ++c) largest = std::max(largest, std::abs(row[c]));
  if (largest == 0) return false;
  if (largest > kLargest || largest < std::sqrt(kSmallest)) {
    for (Index c = 0; c < columns; ++c) row[c] = std::scalbn(row[c], -std::ilogb(largest));
  }
  double total = 0;
  for (Index c = 0; c < columns; ++c) total = accumulate(Norm::kL2, total, row[c]);
  const double length = std::sqrt(total);
  for (Index c = 0; c < columns; ++c) row[c] /= length;
  return true;
}

// The same for adjacent rows. A sum must keep its order, so several rows' sums overlap.
bool make_units(double* cells, Index rows, Index columns) {
  constexpr Index kTogether = 4;
  bool all_made = true;
  for (Index first = 0; first < rows; first += kTogether) {
    std::array<double*, kTogether> row;
    std::array<double, kTogether> totals{};
    for (Index i = 0; i < kTogether; ++i) row[i] = cells + std::min(first + i, rows - 1) * columns;
    for (Index c = 0; c < columns; ++c) {
      for (Index i = 0; i < kTogether; ++i) totals[i] = accumulate(Norm::kL2, totals[i], row[i][c]);
    }
    for (Index i = 0; i < std::min(kTogether, rows - first); ++i) {
      if (totals[i] < kSmallest * static_cast<double>(4 * columns) || totals[i] > kLargest) {
        all_made &= make_unit(row[i], columns);
        continue;
      }
      const double length = std::sqrt(totals[i]);
      for (Index c = 0; c < columns; ++c) row[i][c] /= length;
    }
  }
  return all_made;
}

// Latitude comes first, unless the names say otherwise.
Index latitude_column(const Array& array) {
  const auto says = [&](Index column, std::initializer_list<const char*> words) {
    std::string name(array.column_name(column));
    std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::tolower(letter); });
    return std::ranges::any_of(words, [&](std::string_view word) {
      return word.size() == 1 ? name == word : name.find(word) != std::string::npos;
    });
  };
  const auto longitude = [&](Index column) { return says(column, {"lon", "lng", "x"}); };
  const auto latitude = [&](Index column) { return says(column, {"lat", "y"}) && !longitude(column); };
  const bool swapped = (longitude(0) && !longitude(1)) || (latitude(1) && !latitude(0));
  return swapped ? 1 : 0;
}

void place_on_sphere(const Array& array, const Device& device, const std::string& name, double* unit) {
  const Index north = latitude_column(array);
  const Index east = 1 - north;
  const auto bad_latitude = [&](Index row) { return !(std::abs(array(row, north)) <= 90); };
  const auto bad_longitude = [&](Index row) {
    return !(array(row, east) >= -180 && array(row, east) <= 360);
  };
  const Index bad =
      first_row(device, array.rows(), 2, [&](Index row) { return bad_latitude(row) || bad_longitude(row); });
  if (bad < array.rows() && bad_latitude(bad)) {
    throw BadInput(
        fmt::format("{} is not a latitude, which lies from -90 to 90 degrees. Put latitude first, or "
                    "name the columns latitude and longitude.",
                    array(bad, north)),
        {name, bad, north});
  }
  if (bad < array.rows()) {
    throw BadInput(
        fmt::format("{} is not a longitude, which lies from -180 to 360 degrees", array(bad, east)),
        {name, bad, east});
  }
  constexpr double kRadiansPerDegree = std::numbers::pi / 180;
  device.for_ranges(array.rows(), rows_per_task(16), [&](Range range, int /*worker*/) {
    for (Index row = range.begin; row < range.end; ++row) {
      const double latitude = array(row, north) * kRadiansPerDegree;
      // A place has one vector, however it is written: subtracting 360 is exact, and a pole has no longitude.
      const double degrees = array(row, east);
      const double longitude = (degrees >= 180 ? degrees - 360 : degrees) * kRadiansPerDegree;
      const double radius = std::abs(array(row, north)) == 90 ? 0 : std::cos(latitude);
      unit[3 * row] = radius * std::cos(longitude);
      unit[3 * row + 1] = radius * std::sin(longitude);
      unit[3 * row + 2] = std::sin(latitude);
    }
  });
}

void copy_rows(const Array& array, Range rows, double* copy) {
  const trivet_value raw = array.raw();
  with_cells(raw.dtype, raw.data, [&](const auto* cells) {
    for (Index row = rows.begin; row < rows.end; ++row) {
      for (Index c = 0; c < raw.columns; ++c)
        copy[row * raw.columns + c] =
            static_cast<double>(cells[row * raw.row_stride + c * raw.column_stride]);
    }
  });
}

void refuse_zero_rows(const double* cells, Index rows, Index columns, const Device& device,
                      const std::string& name) {
  const Index zero = first_row(device, rows, columns, [&](Index row) {
    return std::all_of(cells + row * columns, cells + (row + 1) * columns, [](double x) { return x == 0; });
  });
  throw BadInput("a row of zeros has no direction, so no cosine distance", {name, zero});
}

}  // namespace

Points::Points(const Array& array, Metric metric, const Device& device, const std::string& name)
    : metric_(metric), rows_(array.rows()), columns_(array.columns()) {
  if (columns_ == 0) throw BadInput("there is no number column", {name});
  const auto own_rows = [&] {
    copy_ = {allocate_aligned(rows_ * columns_ * sizeof(double)), std::free};
    data_ = copy_.get();
    return static_cast<double*>(copy_.get());
  };
  if (metric == Metric::kHaversine) {
    if (columns_ != 2) {
      throw BadInput(
          fmt::format(
              "haversine takes two columns, latitude and longitude, not {}. Choose them with columns.",
              columns_),
          {name});
    }
    columns_ = 3;
    place_on_sphere(array, device, name, own_rows());
    return;
  }
  const bool borrows = array.contiguous() && array.dtype() != TRIVET_INT64 && metric != Metric::kCosine;
  data_ = array.raw().data;
  float32_ = borrows && array.dtype() == TRIVET_FLOAT32;
  if (float32_) return;  // the host hands over finite numbers, and no finite float32 is extreme

  // Each piece is copied, checked and scaled while it is in cache.
  double* copy = borrows ? nullptr : own_rows();
  std::atomic<bool> extreme = false;
  std::atomic<bool> zeros = false;
  device.for_ranges(rows_, rows_per_task(columns_), [&](Range rows, int /*worker*/) {
    if (!borrows) copy_rows(array, rows, copy);
    const Index first = rows.begin * columns_;
    if (array.dtype() == TRIVET_FLOAT64 &&
        has_extreme_cells(static_cast<const double*>(data_) + first, rows.size() * columns_))
      extreme = true;
    if (metric == Metric::kCosine && !make_units(copy + first, rows.size(), columns_)) zeros = true;
  });
  if (extreme) refuse_above(array, metric == Metric::kCosine ? kInfinity : kLargest, name);
  if (extreme && metric == Metric::kEuclidean) refuse_vanishing_differences(array, name);
  if (zeros) refuse_zero_rows(copy, rows_, columns_, device, name);
}

Points::Points(const Call& call, const char* name)
    : Points(call.array(name), metric_named(call.text("metric")), call.device(), name) {
  if (rows_ == 0) throw BadInput("there are no rows", {name});
}

}  // namespace trivet::kernels
