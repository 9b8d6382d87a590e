#include "plugins/eigen/preconditioners/ssor/stages.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace trivet::eigen {
namespace {

// Each colour costs a kernel launch. But with the fewest colours a sweep carries nothing far across the mesh,
// and ssor is little better than jacobi.
constexpr std::int32_t kWavefrontColours = 32;

// The rows' own order sweeps the part in wavefronts, each of which waits for the one before. A row takes its
// wavefront's colour, counted round and round, or else the next that no earlier neighbour has.
void colour_part(const BorderedPart& part, std::span<std::int32_t> colours) {
  const Csr lower = part.lower.view();
  std::vector<std::int32_t> wavefronts(lower.rows);
  std::vector<Index> refused_to(kWavefrontColours + lower.rows, -1);
  for (Index i = 0; i < lower.rows; ++i) {
    for (const std::int32_t column : lower.columns_of(i)) {
      wavefronts[i] = std::max(wavefronts[i], wavefronts[column - part.first] + 1);
      refused_to[colours[column]] = i;
    }
    const auto choice = [&](std::int32_t turn) {
      return turn < kWavefrontColours ? (wavefronts[i] + turn) % kWavefrontColours : turn;
    };
    std::int32_t turn = 0;
    while (refused_to[choice(turn)] == i) ++turn;
    colours[part.first + i] = choice(turn);
  }
}

std::vector<std::int32_t> stage_of_rows(const Device& device, const BorderedMatrix& matrix) {
  std::vector<std::int32_t> stages(matrix.order.size());
  device.for_each(std::ssize(matrix.blocks) + 1, [&](Index part, int /*worker*/) {
    colour_part(part == 0 ? matrix.border : matrix.blocks[part - 1], stages);
  });
  const auto border = stages.begin() + matrix.border.first;
  const std::int32_t block_stages = *std::max_element(stages.begin(), border) + 1;
  std::for_each(border, stages.end(), [&](std::int32_t& stage) { stage += block_stages; });
  return stages;
}

// One triangle in the new order: each entry above the bordered diagonal goes to the row that `owner` picks of
// its two.
template <class Owner>
SparseRows triangle(const BorderedMatrix& matrix, std::span<const std::int32_t> place, const Owner& owner) {
  const auto for_entries = [&](const auto& take) {
    for (std::size_t index = 0; index <= matrix.blocks.size(); ++index) {
      const BorderedPart& part = index < matrix.blocks.size() ? matrix.blocks[index] : matrix.border;
      const Csr upper = part.upper.view();
      for (Index i = 0; i < upper.rows; ++i) {
        for (Index at = upper.offsets[i]; at < upper.offsets[i + 1]; ++at) {
          const std::int32_t a = place[part.first + i];
          const std::int32_t b = place[upper.columns[at]];
          take(owner(a, b), owner(a, b) == a ? b : a, upper.values[at]);
        }
      }
    }
  };
  SparseRows result;
  result.offsets.assign(place.size() + 1, 0);
  for_entries([&](Index row, std::int32_t /*column*/, double /*value*/) { ++result.offsets[row]; });
  std::partial_sum(result.offsets.begin(), result.offsets.end(), result.offsets.begin());
  result.columns.resize(result.offsets.back());
  result.values.resize(result.offsets.back());
  // Each offset stands at its row's end, and steps back to its beginning.
  for_entries([&](Index row, std::int32_t column, double value) {
    const Index at = --result.offsets[row];
    result.columns[at] = column;
    result.values[at] = value;
  });
  return result;
}

}  // namespace

StagedMatrix in_stages(const Device& device, const BorderedMatrix& matrix) {
  const std::vector<std::int32_t> stages = stage_of_rows(device, matrix);
  StagedMatrix result{std::vector<Range>(std::ranges::max(stages) + 1),
                      std::vector<StagedRow>(stages.size())};
  for (const std::int32_t stage : stages) ++result.stages[stage].end;
  Index first = 0;
  for (Range& stage : result.stages) first += std::exchange(stage, {first, first}).end;

  std::vector<std::int32_t> place(stages.size());
  for (std::size_t row = 0; row < stages.size(); ++row) {
    place[row] = static_cast<std::int32_t>(result.stages[stages[row]].end++);
    result.rows[place[row]] = {matrix.diagonal[row], matrix.mass_diagonal[row], matrix.order[row]};
  }
  device.for_each(2, [&](Index is_upper, int /*worker*/) {
    (is_upper != 0 ? result.upper : result.lower) = triangle(
        matrix, place,
        [=](std::int32_t a, std::int32_t b) { return is_upper != 0 ? std::min(a, b) : std::max(a, b); });
  });
  return result;
}

}  // namespace trivet::eigen
