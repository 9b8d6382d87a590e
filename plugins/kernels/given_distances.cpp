// Checks distances that the user gives.
#include <fmt/core.h>

#include "plugins/kernels/points.hpp"

namespace trivet::kernels {
namespace {

// Programs that compute both triangles by matrix products, in float32 too, differ by about this share.
constexpr double kAsymmetry = 1e-5;
// Rows are checked in bands, and those in squares, so that both triangles are read along cache lines.
constexpr Index kBand = 64;

bool is_distance(double x) {
  return static_cast<bool>(static_cast<int>(x >= 0) & static_cast<int>(x <= kLargest));
}
bool is_mirrored(double upper, double lower) { return std::abs(lower - upper) <= kAsymmetry * upper; }

// With no branch for a cell, so that it compiles to vector code.
template <class T>
bool is_sound(const Distances& distances, const T* cells, Range band) {
  const Index n = distances.rows();
  const Index down = distances.raw().row_stride;
  const Index across = distances.raw().column_stride;
  int sound = 1;
  if (distances.condensed()) {
    const auto start = [n](Index row) { return Distances::position(n, row, row + 1); };
    for (Index i = start(band.begin), end = start(band.end); i < end; ++i)
      sound &= static_cast<int>(is_distance(static_cast<double>(cells[i * down])));
    return sound != 0;
  }
  for (Index left = band.begin; left < n; left += kBand) {
    for (Index a = band.begin; a < band.end; ++a) {
      sound &= static_cast<int>(cells[a * (down + across)] == 0);
      for (Index b = std::max(left, a), end = std::min(left + kBand, n); b < end; ++b) {
        const auto upper = static_cast<double>(cells[a * down + b * across]);
        sound &= static_cast<int>(is_distance(upper)) &
                 static_cast<int>(is_mirrored(upper, static_cast<double>(cells[b * down + a * across])));
      }
    }
  }
  return sound != 0;
}

const char* fault(const Distances& distances, Index a, Index b) {
  const double upper = distances(a, b);
  if (std::isnan(upper) || std::isnan(distances(b, a)))
    return "or its mirror image is a gap. Fill both triangles, or give the condensed vector.";
  if (!is_distance(upper)) return "is not a distance, which is finite, at most 1e145 and not negative";
  if (a == b && upper != 0) return "is on the diagonal, where a distance is 0";
  return is_mirrored(upper, distances(b, a)) ? nullptr : "differs from its mirror image across the diagonal";
}

}  // namespace

void check_distances(const Distances& distances, const Device& device, const std::string& name) {
  const Index n = distances.rows();
  if (n == 0) throw BadInput("there are no rows", {name});
  std::vector<char> sound((n + kBand - 1) / kBand);
  with_cells(distances.raw().dtype, distances.raw().data, [&](const auto* cells) {
    device.for_ranges(n, kBand, [&](Range band, int /*worker*/) {
      sound[band.begin / kBand] = is_sound(distances, cells, band) ? 1 : 0;
    });
  });
  for (Index a = kBand * (std::ranges::find(sound, 0) - sound.begin()); a < n; ++a) {
    for (Index b = a; b < n; ++b) {
      if (const char* cause = fault(distances, a, b))
        throw BadInput(fmt::format("{} {}", distances(a, b), cause), {name, a, b});
    }
  }
}

}  // namespace trivet::kernels
