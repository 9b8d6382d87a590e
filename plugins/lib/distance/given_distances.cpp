#include "plugins/lib/distance/given_distances.hpp"

#include <fmt/core.h>

#include <array>
#include <numeric>

#include "plugins/lib/distance/lines.hpp"

namespace trivet::kernels {
namespace {

// Programs that compute both triangles by matrix products, in float32 too, differ by about this share.
constexpr double kAsymmetry = 1e-5;
// Near 0 they err by at most this many units, each the least step of (1 - x) / 2 in their arithmetic.
constexpr double kMostUnits = 128;
constexpr double kFloat32Unit = 0x1p-25;
constexpr double kFloat64Unit = 0x1p-54;
// The matrix is read in squares, so that both triangles are read along cache lines.
constexpr Index kSide = 64;

// With room for a last vector that runs over.
using Block = std::array<double, kSide * kSide + 8>;

using Rows = std::span<const std::int32_t>;

// The least row, and one more than the greatest.
Range extent_of(Rows rows) {
  const auto [least, most] = std::ranges::minmax(rows);
  return {least, most + 1};
}

bool counts_up(Rows rows) {
  std::int32_t strays = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) strays |= rows[i] - static_cast<std::int32_t>(i) - rows[0];
  return strays == 0;
}

// `starts` point at the cells of the first column.
template <class T>
void read_lines(Lines<T> starts, Rows columns, Index across, bool transposed, double* out) {
  // The hardware follows far fewer lines at once. Columns that lie farther apart share few cache lines.
  const Index reach = columns.back() - columns[0];
  for (const T* start : starts) {
    for (Index c = 0; c <= reach && reach < 2 * kSide; c += 64 / Index{sizeof(T)})
      __builtin_prefetch(start + c * across);
  }
  if constexpr (std::is_floating_point_v<T>) {
    if (across == 1 && counts_up(columns)) {
      (transposed ? line_loops<T>().transpose : line_loops<T>().copy)(starts, std::ssize(columns), out,
                                                                      kSide);
      return;
    }
  }
  const Index row_step = transposed ? 1 : kSide;
  const Index column_step = transposed ? kSide : 1;
  for (Index a = 0; a < std::ssize(starts); ++a) {
    for (Index b = 0; b < std::ssize(columns); ++b)
      out[a * row_step + b * column_step] =
          static_cast<double>(starts[a][(columns[b] - columns[0]) * across]);
  }
}

// Writes the stored cell (rows[a], columns[b]) to out[64 a + b], or `transposed` to out[64 b + a]. If the
// form is condensed, the columns lie beyond the rows.
void read_cells(const trivet_value& given, Rows rows, Rows columns, bool transposed, double* out) {
  const bool condensed = given.kind == TRIVET_CONDENSED;
  Index down = given.row_stride;
  Index across = condensed ? given.row_stride : given.column_stride;
  if (across != 1 && down == 1) {
    std::swap(rows, columns);
    std::swap(down, across);
    transposed = !transposed;
  }
  with_cells(given.dtype, given.data, [&]<class T>(const T* cells) {
    std::array<const T*, kSide> starts;
    for (std::size_t a = 0; a < rows.size(); ++a) {
      starts[a] = cells + (condensed ? Distances::position(given.rows, rows[a], columns[0]) * down
                                     : rows[a] * down + columns[0] * across);
    }
    read_lines<T>(std::span(starts).first(rows.size()), columns, across, transposed, out);
  });
}

// A distance such as 1 - correlation errs by whole units in the last place of 1, however small the distances
// are. That mark also tells float32 arithmetic whose results were saved as text or float64.
bool is_whole_units(double error, double unit) {
  constexpr double kPrinting = 0.02;  // of a unit: what a few decimal digits may lose
  const double units = std::round(error / unit);
  return units >= 1 && units <= kMostUnits && std::abs(error / unit - units) <= kPrinting;
}

// How far a cell of the upper triangle and its mirror image are from being a distance, or 0 if that is by
// whole units. Each cell must bear that mark itself, since one in 25 does so by chance.
double flaw_of(double upper, double lower) {
  if (!(std::abs(upper) <= kLargest) || std::isnan(lower)) return kInfinity;
  const double asymmetry = std::abs(lower - upper);
  const double flaw = std::max(-upper, asymmetry <= kAsymmetry * upper ? 0 : asymmetry);
  return flaw == 0 || is_whole_units(flaw, kFloat32Unit) || is_whole_units(flaw, kFloat64Unit) ? 0 : flaw;
}

// Whether rounding explains a flaw: a sum errs by some units in the last place of the greatest distance.
bool is_rounding(double flaw, double widest, trivet_dtype dtype) {
  const double unit = dtype == TRIVET_FLOAT32 ? kFloat32Unit : dtype == TRIVET_FLOAT64 ? kFloat64Unit : 0;
  return flaw <= kMostUnits * unit * widest;
}

// What the cells of some rows hold.
struct Findings {
  double widest = 0;
  double worst_flaw = 0;
  bool has_negatives = false;
  bool has_infinity = false;  // in both triangles

  // Takes in what survey_lines() does, cell by cell where that finds a flaw.
  void take(const double* upper, const double* lower, Index lines, Index length, char* has_zero) {
    const double most = survey_lines(upper, lower, lines, length, kAsymmetry, has_zero);
    if (most <= kLargest) {
      widest = std::max(widest, most);
      return;
    }
    for (Index line = 0; line < lines; ++line) {
      for (Index cell = line * kSide; cell < line * kSide + length; ++cell) {
        if (upper[cell] == kInfinity && lower[cell] == kInfinity) {
          has_infinity = true;
          continue;
        }
        if (upper[cell] <= kLargest) widest = std::max(widest, upper[cell]);
        worst_flaw = std::max(worst_flaw, flaw_of(upper[cell], lower[cell]));
        if (upper[cell] < 0) has_negatives = true;
        if (upper[cell] <= 0) has_zero[line] = 1;
      }
    }
  }
};

// Of the cells from these rows to later ones.
Findings survey_condensed(const trivet_value& given, Rows all, Range rows, char* touches_later) {
  constexpr Index kRun = 256;
  Block cells{};
  Findings found;
  for (Index a = rows.begin; a < rows.end; ++a) {
    for (Index left = a + 1; left < given.rows; left += kRun) {
      const Range columns{left, std::min(given.rows, left + kRun)};
      read_cells(given, all.subspan(a, 1), all.subspan(left, columns.size()), false, cells.data());
      found.take(cells.data(), cells.data(), 1, columns.size(), touches_later + a);
    }
  }
  return found;
}

Findings survey_square(const trivet_value& given, Rows all, Range band, char* touches_later) {
  alignas(64) Block upper{};
  alignas(64) Block lower{};
  Findings found;
  for (Index left = band.begin; left < given.rows; left += kSide) {
    const Rows later = all.subspan(left, std::min(given.rows - left, kSide));
    for (Index top = band.begin; top < band.end && top <= left; top += kSide) {
      const Rows earlier = all.subspan(top, std::min(band.end - top, kSide));
      read_cells(given, earlier, later, false, upper.data());
      read_cells(given, later, earlier, true, lower.data());
      if (top < left)
        found.take(upper.data(), lower.data(), std::ssize(earlier), std::ssize(later), touches_later + top);
      for (Index i = 0; top == left && i < std::ssize(earlier); ++i) {
        const Index diagonal = i * kSide + i;
        found.worst_flaw = std::max(found.worst_flaw, flaw_of(0, upper[diagonal]));
        found.take(&upper[diagonal + 1], &lower[diagonal + 1], 1, std::ssize(later) - i - 1,
                   touches_later + top + i);
      }
    }
  }
  return found;
}

// Null if the cell is sound to rounding.
const char* fault(const Distances& distances, Index a, Index b, double widest) {
  const double upper = distances(a, b);
  const double lower = distances(b, a);
  if (is_rounding(flaw_of(a == b ? 0 : upper, lower), widest, distances.raw().dtype)) return nullptr;
  if (std::isnan(upper) || std::isnan(lower))
    return "or its mirror image is a gap. Fill both triangles, or give the condensed vector.";
  if (upper < 0 || upper > kLargest)
    return "is not a distance, which is finite, at most 1e145 and not negative";
  return a == b ? "is on the diagonal, where a distance is 0"
                : "differs from its mirror image across the diagonal";
}

}  // namespace

DistanceSurvey survey_distances(const Distances& distances, const Device& device, const std::string& name,
                                bool takes_infinity) {
  const Index n = distances.rows();
  if (n == 0) throw BadInput("there are no rows", {name});
  // The wider a band, the longer the runs in which its mirror image is read.
  const Index band_rows = kSide * std::clamp<Index>(n / kSide / 8 / device.workers(), 1, 8);
  DistanceSurvey survey{.touches_later = std::vector<char>(n)};
  std::vector<std::int32_t> all(n);
  std::iota(all.begin(), all.end(), 0);
  std::vector<Findings> bands((n + band_rows - 1) / band_rows);
  device.for_ranges(n, band_rows, [&](Range band, int /*worker*/) {
    bands[band.begin / band_rows] = (distances.condensed() ? survey_condensed : survey_square)(
        distances.raw(), all, band, survey.touches_later.data());
  });
  for (const Findings& band : bands) {
    survey.widest = std::max(survey.widest, band.widest);
    survey.has_negatives |= band.has_negatives;
  }
  const auto faulty = std::ranges::find_if_not(bands, [&](const Findings& band) {
    return is_rounding(band.worst_flaw, survey.widest, distances.raw().dtype) &&
           (takes_infinity || !band.has_infinity);
  });
  // If no band is faulty, this starts past the last row.
  for (Index a = band_rows * (faulty - bands.begin()); a < n; ++a) {
    for (Index b = a; b < n; ++b) {
      if (takes_infinity && a != b && distances(a, b) == kInfinity && distances(b, a) == kInfinity) continue;
      if (const char* cause = fault(distances, a, b, survey.widest))
        throw BadInput(fmt::format("{} {}", distances(a, b), cause), {name, a, b});
    }
  }
  return survey;
}

void read_distances(const Distances& distances, std::span<const std::int32_t> down,
                    std::span<const std::int32_t> across, double* out) {
  const Range a = extent_of(down);
  const Range b = extent_of(across);
  if (a.end <= b.begin || b.end <= a.begin) {
    const bool transposed = b.end <= a.begin;
    read_cells(distances.raw(), transposed ? across : down, transposed ? down : across, transposed, out);
    return;
  }
  with_distance(distances.raw(), [&](const auto& distance) {
    for (std::size_t i = 0; i < down.size(); ++i) {
      for (std::size_t j = 0; j < across.size(); ++j) out[i * kSide + j] = distance(down[i], across[j]);
    }
  });
}

}  // namespace trivet::kernels
