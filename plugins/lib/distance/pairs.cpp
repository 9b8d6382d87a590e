#include "plugins/lib/distance/pairs.hpp"

#include <array>
#include <limits>

#include "plugins/lib/distance/given_distances.hpp"
#include "plugins/lib/distance/lines.hpp"

namespace trivet::kernels {

PairDistances PairDistances::of(const Call& call, UnitRows unit_rows, bool takes_infinity) {
  const char* name = call.has("points") ? "points" : "distances";
  if (call.input(name).rows > std::numeric_limits<std::int32_t>::max()) {
    throw BadInput("there are more than 2,147,483,647 rows", {name});
  }
  if (call.has("points")) return PairDistances(Points(call, name, unit_rows));
  const Distances distances = call.distances(name);
  return PairDistances(distances,
                       survey_distances(distances, call.device(), name, takes_infinity).has_negatives);
}

PairDistances PairDistances::select(std::vector<std::int32_t> rows) const {
  PairDistances selected = *this;
  selected.size_ = std::ssize(rows);
  selected.rows_ = std::make_shared<const std::vector<std::int32_t>>(std::move(rows));
  return selected;
}

void PairDistances::reduced_distances(Index from, std::span<const std::int32_t> to, double* out) const {
  if (distances_) {
    const std::int32_t* rows = rows_ ? rows_->data() : nullptr;
    with_distance(distances_->raw(), [&, a = row(from)](const auto& distance) {
      for (std::size_t i = 0; i < to.size(); ++i) out[i] = distance(a, rows != nullptr ? rows[to[i]] : to[i]);
    });
  }
  if (!points_) return;
  points_->visit([&]<class T>(const T* cells) {
    constexpr Index kBatch = 256;
    const Index width = columns();
    std::array<const T*, kBatch> lines;
    for (Index first = 0; first < std::ssize(to); first += kBatch) {
      const Index count = std::min(kBatch, std::ssize(to) - first);
      for (Index i = 0; i < count; ++i) lines[i] = cells + row(to[first + i]) * width;
      line_loops<T>().reduced_distances(points_->norm(), cells + row(from) * width,
                                        std::span(lines).first(count), width, out + first);
    }
  });
}

PairShape::PairShape(const Call& call)
    : rows(call.input(call.has("points") ? "points" : "distances").rows),
      columns(call.has("points") ? call.input("points").columns : 0),
      points_bytes(call.has("points") ? Points::bytes(call.array("points"), metric_named(call.text("metric")))
                                      : 0) {}

}  // namespace trivet::kernels
