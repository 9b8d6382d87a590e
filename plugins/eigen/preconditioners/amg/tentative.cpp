#include "plugins/eigen/preconditioners/amg/tentative.hpp"

#include <array>
#include <cmath>

namespace trivet::eigen::amg {
namespace {

// What is left of the candidates on one aggregate, as a basis is taken out of them vector by vector.
template <int Count>
class LocalCandidates {
 public:
  using Weights = std::array<double, Count>;

  void gather(const Candidates& candidates, std::span<const std::int32_t> members, int size) {
    rows_.resize(members.size() * size);
    vector_.resize(rows_.size());
    auto row = rows_.begin();
    for (const Index node : members) {
      for (Index unknown = node * size; unknown < (node + 1) * size; ++unknown, ++row) {
        *row = {};
        std::copy_n(candidates.values.data() + unknown * candidates.count, candidates.count, row->begin());
      }
    }
    first_squares_ = squares();
  }

  // Takes out the direction of one candidate. Returns each candidate's coordinate along it.
  Weights take_candidate(int candidate) { return take(candidate, 0); }

  // Takes out the direction that carries most of what is left: roughly, its leading singular vector.
  Weights take_dominant() {
    constexpr int kPowerSteps = 2;  // more do not make the cycle better
    const Weights left = squares();
    return take(static_cast<int>(std::ranges::max_element(left) - left.begin()), kPowerSteps);
  }

  // The direction last taken: of length 1, or zero if there was none left.
  [[nodiscard]] std::span<const double> direction() const { return vector_; }

 private:
  // Candidates are float32, so a remainder under about ten of its roundings has no direction.
  static constexpr double kLeastSquareShare = 1e-12;

  [[nodiscard]] Weights squares() const {
    Weights sums{};
    for (const Weights& row : rows_) {
      for (int c = 0; c < Count; ++c) sums[c] += row[c] * row[c];
    }
    return sums;
  }

  // Scales the direction to length 1, or to zero if its square is not above `least`, and projects on it.
  Weights coordinates(double least) {
    double square = 0;
    for (const double cell : vector_) square += cell * cell;
    const bool usable = square > least && std::isfinite(square);
    const double scale = 1 / std::sqrt(square);
    Weights sums{};
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      const double cell = vector_[i] = usable ? vector_[i] * scale : 0;
      for (int c = 0; c < Count; ++c) sums[c] += cell * rows_[i][c];
    }
    return sums;
  }

  Weights take(int candidate, int power_steps) {
    for (std::size_t i = 0; i < rows_.size(); ++i) vector_[i] = rows_[i][candidate];
    Weights along = coordinates(kLeastSquareShare * first_squares_[candidate]);
    for (int step = 0; step < power_steps; ++step) {
      for (std::size_t i = 0; i < rows_.size(); ++i) {
        double cell = 0;
        for (int c = 0; c < Count; ++c) cell += rows_[i][c] * along[c];
        vector_[i] = cell;
      }
      along = coordinates(0);
    }
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      const double cell = vector_[i];
      for (int c = 0; c < Count; ++c) rows_[i][c] -= cell * along[c];
    }
    return along;
  }

  std::vector<Weights> rows_;
  std::vector<double> vector_;
  Weights first_squares_{};
};

template <int Count>
void fit_range(Range range, const Aggregates& aggregates, const Candidates& candidates, Tentative& result) {
  const int size = result.restriction.height;
  LocalCandidates<Count> local;
  for (Index aggregate = range.begin; aggregate < range.end; ++aggregate) {
    local.gather(candidates, aggregates.members_of(aggregate), result.restriction.width);
    // The members' blocks follow each other, so they form one matrix with a column for each fine unknown.
    float* basis = result.restriction.block(aggregates.offsets[aggregate]);
    for (int row = 0; row < size; ++row) {
      const auto along = row < candidates.exact ? local.take_candidate(row) : local.take_dominant();
      std::copy_n(along.begin(), candidates.count,
                  result.coarse.values.data() + (aggregate * size + row) * candidates.count);
      for (std::size_t i = 0; i < local.direction().size(); ++i) {
        basis[i * size + row] = static_cast<float>(local.direction()[i]);
      }
    }
  }
}

}  // namespace

Tentative fit_candidates(const Device& device, const BlockShape& fine, const Aggregates& aggregates,
                         const Candidates& candidates, int coarse_size) {
  const Index count = aggregates.count();
  Tentative result{
      {{count, fine.columns, coarse_size, fine.height},
       aggregates.offsets,
       aggregates.members,
       RawVector<float>(aggregates.members.size() * coarse_size * fine.height)},
      {candidates.count, candidates.exact, RawVector<float>(count * coarse_size * candidates.count)}};
  constexpr int kFew = 4;
  const auto fit = candidates.count <= kFew ? fit_range<kFew> : fit_range<kMostCandidates>;
  device.for_ranges(count, piece_length(count),
                    [&](Range range, int /*worker*/) { fit(range, aggregates, candidates, result); });
  return result;
}

}  // namespace trivet::eigen::amg
