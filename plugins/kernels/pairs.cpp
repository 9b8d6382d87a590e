#include "plugins/kernels/pairs.hpp"

#include <array>
#include <limits>

namespace trivet::kernels {
namespace {

// One sum waits for each addition before the next, so several run side by side.
constexpr Index kSideBySide = 8;

template <Norm kNorm, class T>
void gaps_side_by_side(const T* from, const std::array<const T*, kSideBySide>& to, Index columns,
                       double* out) {
  std::array<double, kSideBySide> totals{};
  for (Index c = 0; c < columns; ++c) {
    for (Index i = 0; i < kSideBySide; ++i) {
      totals[i] = accumulate(kNorm, totals[i], static_cast<double>(from[c]) - static_cast<double>(to[i][c]));
    }
  }
  for (Index i = 0; i < kSideBySide; ++i) out[i] = gap_of_total(kNorm, totals[i]);
}

}  // namespace

Pairs Pairs::of(const Call& call) {
  const char* name = call.has("points") ? "points" : "distances";
  if (call.input(name).rows > std::numeric_limits<std::int32_t>::max()) {
    throw BadInput("there are more than 2,147,483,647 rows", {name});
  }
  if (call.has("points")) return Pairs(Points(call, name));
  check_distances(call.distances(name), call.device(), name);
  return Pairs(call.distances(name));
}

Pairs Pairs::select(std::vector<std::int32_t> rows) const {
  Pairs selected = *this;
  selected.size_ = std::ssize(rows);
  selected.rows_ = std::make_shared<const std::vector<std::int32_t>>(std::move(rows));
  return selected;
}

void Pairs::given_gaps(const trivet_value& given, Index from, std::span<const std::int32_t> to,
                       double* out) const {
  const Index a = row(from);
  const std::int32_t* rows = rows_ ? rows_->data() : nullptr;
  const auto gather = [&](const auto& gap_to) {
    for (std::size_t i = 0; i < to.size(); ++i) out[i] = gap_to(rows != nullptr ? rows[to[i]] : to[i]);
  };
  with_cells(given.dtype, given.data,
             [&, n = given.rows, down = given.row_stride, across = given.column_stride](const auto* cells) {
               if (given.kind == TRIVET_CONDENSED) {
                 gather([=](Index b) {
                   return a == b ? 0 : static_cast<double>(cells[Distances::position(n, a, b) * down]);
                 });
               } else {
                 gather([=](Index b) {
                   return static_cast<double>(cells[std::min(a, b) * down + std::max(a, b) * across]);
                 });
               }
             });
}

void Pairs::gaps(Index from, std::span<const std::int32_t> to, double* out) const {
  if (distances_) {
    given_gaps(distances_->raw(), from, to, out);
    return;
  }
  Index done = 0;
  if (points_) {
    const Index width = columns();
    const Norm norm = points_->norm();
    points_->visit([&]<class T>(const T* cells) {
      const auto kernel = norm == Norm::kL2   ? gaps_side_by_side<Norm::kL2, T>
                          : norm == Norm::kL1 ? gaps_side_by_side<Norm::kL1, T>
                                              : gaps_side_by_side<Norm::kMax, T>;
      for (; done + kSideBySide <= std::ssize(to); done += kSideBySide) {
        std::array<const T*, kSideBySide> others{};
        for (Index i = 0; i < kSideBySide; ++i) others[i] = cells + row(to[done + i]) * width;
        kernel(cells + row(from) * width, others, width, out + done);
      }
    });
  }
  for (; done < std::ssize(to); ++done) out[done] = gap(from, to[done]);
}

PairShape::PairShape(const Call& call)
    : rows(call.input(call.has("points") ? "points" : "distances").rows),
      columns(call.has("points") ? call.input("points").columns : 0) {}

}  // namespace trivet::kernels
