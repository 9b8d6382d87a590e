#include "plugins/lib/distance/sphere.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cctype>
#include <numbers>

namespace trivet::kernels {
namespace {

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

bool is_latitude(double degrees) { return std::abs(degrees) <= 90; }
bool is_longitude(double degrees) { return degrees >= -180 && degrees <= 360; }

void refuse_first_fault(const Array& array, Index north, const std::string& name) {
  const Index east = 1 - north;
  for (Index row = 0; row < array.rows(); ++row) {
    if (!is_latitude(array(row, north))) {
      throw BadInput(
          fmt::format("{} is not a latitude, which lies from -90 to 90 degrees. Put latitude first, or "
                      "name the columns latitude and longitude.",
                      array(row, north)),
          {name, row, north});
    }
    if (!is_longitude(array(row, east))) {
      throw BadInput(
          fmt::format("{} is not a longitude, which lies from -180 to 360 degrees", array(row, east)),
          {name, row, east});
    }
  }
}

}  // namespace

void place_on_sphere(const Array& array, const Device& device, const std::string& name, double* unit) {
  constexpr Index kRowsPerTask = 1 << 12;
  constexpr double kRadiansPerDegree = std::numbers::pi / 180;
  if (array.columns() != 2) {
    throw BadInput(
        fmt::format("haversine takes two columns, latitude and longitude, not {}. Choose them with columns.",
                    array.columns()),
        {name});
  }
  const Index north = latitude_column(array);
  std::atomic<bool> faulty = false;
  device.for_ranges(array.rows(), kRowsPerTask, [&](Range range, int /*worker*/) {
    for (Index row = range.begin; row < range.end; ++row) {
      const double latitude = array(row, north);
      const double longitude = array(row, 1 - north);
      if (!is_latitude(latitude) || !is_longitude(longitude)) faulty = true;
      // A place has one vector, however it is written: subtracting 360 is exact, and a pole has no longitude.
      const double angle = (longitude >= 180 ? longitude - 360 : longitude) * kRadiansPerDegree;
      const double radius = std::abs(latitude) == 90 ? 0 : std::cos(latitude * kRadiansPerDegree);
      unit[3 * row] = radius * std::cos(angle);
      unit[3 * row + 1] = radius * std::sin(angle);
      unit[3 * row + 2] = std::sin(latitude * kRadiansPerDegree);
    }
  });
  if (faulty) refuse_first_fault(array, north, name);
}

}  // namespace trivet::kernels
