#include "plugins/eigen/interior/interval.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "plugins/eigen/problem/convergence.hpp"

namespace trivet::eigen {
namespace {

// The ranks take the shifts in turn, and all get every count. A shift that must move goes away from `centre`.
std::vector<Count> count_together(const Communicator& ranks, ShiftedPencil& pencil, SpectrumSearch& search,
                                  std::span<const double> shifts, double centre) {
  std::vector<Count> mine;
  for (std::size_t i = ranks.rank(); i < shifts.size(); i += ranks.ranks()) {
    mine.push_back(pencil.factor_at(shifts[i], shifts[i] < centre ? Direction::kDown : Direction::kUp));
  }
  std::vector<Count> all = ranks.all_gather(std::move(mine));
  for (const Count& count : all) search.counts().add(count);
  std::ranges::sort(all, {}, &Count::shift);
  return all;
}

// Cuts the fullest slices, a cut for each rank in a round, until more would gain less than they cost. Returns
// this rank's.
std::vector<Window> share_slices(const Communicator& ranks, ShiftedPencil& pencil, SpectrumSearch& search,
                                 const Window& window) {
  constexpr int kMostRounds = 4;
  constexpr double kEvenEnough = 0.1;
  constexpr double kValuesPerCut = 32;  // that take as long as its two factors and the first steps of a run
  for (int round = 0;; ++round) {
    const std::vector<Slice> slices = search.counts().slices(window);
    std::vector<double> loads;
    for (const Slice& slice : slices)
      loads.push_back(static_cast<double>(std::max<Index>(slice.missing.value_or(0), 0)));
    const LoadBalance balance(loads, ranks.ranks());
    const double mean = std::reduce(loads.begin(), loads.end()) / ranks.ranks();
    if ((balance.excess - 1) * mean <= std::max(kValuesPerCut, kEvenEnough * mean) || round == kMostRounds) {
      std::vector<Window> mine;
      for (std::size_t i = 0; i < slices.size(); ++i) {
        if (balance.owners[i] == ranks.rank() && loads[i] > 0) mine.push_back(slices[i]);
      }
      return mine;
    }
    std::vector<int> parts(slices.size(), 1);
    for (int cut = round == 0 ? 1 : 0; cut < ranks.ranks(); ++cut) {
      const auto i = std::ranges::max_element(loads) - loads.begin();
      loads[i] *= parts[i] / (parts[i] + 1.0);
      ++parts[i];
    }
    std::vector<double> shifts;
    for (std::size_t i = 0; i < slices.size(); ++i) {
      for (int j = 1; j < parts[i]; ++j)
        shifts.push_back(std::lerp(slices[i].lower, slices[i].upper, 1.0 * j / parts[i]));
    }
    count_together(ranks, pencil, search, shifts, window.lower);
  }
}

// The first rank takes the others' pairs, a few from one rank at a time, so that they fit the room of one of
// its runs.
void gather_pairs(const Communicator& ranks, ShiftedPencil& pencil, SpectrumSearch& search) {
  DistributedKernels& kernels = pencil.space().kernels;
  const std::span<const FoundPair> own = search.found().pairs();
  const std::vector<Index> totals = ranks.one_of_each<Index>(ranks.rank() == 0 ? 0 : std::ssize(own));
  const Index most = ranks.one_of_each<Index>(search.run_size()).front();
  for (int from = 1; from < ranks.ranks(); ++from) {
    for (Index first = 0; first < totals[from]; first += most) {
      const Index count = std::min(most, totals[from] - first);
      const std::span<const FoundPair> sent = ranks.rank() == from ? own.subspan(first, count) : own.first(0);
      std::vector<Index> sent_counts(ranks.ranks());
      std::vector<Index> received_counts(ranks.ranks());
      sent_counts.front() = std::ssize(sent);
      std::vector<FoundPair> pairs = ranks.all_to_all(sent, sent_counts);

      BlockBuffer vectors(kernels, kernels.rows());
      const Block block = vectors.reshape(static_cast<int>(pairs.size()));
      sent_counts.front() *= kernels.rows();
      received_counts[from] = block.cells();
      ranks.exchange<double>(search.found().vectors_of(sent), sent_counts,
                             std::span(block.data, block.cells()), received_counts);
      if (!pairs.empty()) search.found().adopt(std::move(pairs), std::move(vectors));
    }
  }
}

// How far beyond an end a value may be computed, and still lie on it. An end from a dense solve or a formula
// has errors of its own. But in an ill-conditioned matrix, many roundings are far.
double slack(const FoundPair& pair, double end) {
  constexpr double kFewRoundings = 4;
  constexpr double kEndRoundings = 64;
  constexpr double kLeastShare = 1e-12;
  constexpr double kLargestShare = 1e-6;
  if (end == 0) return std::max(pair.ritz.zero_mode_level(), kEndRoundings * pair.rounding);
  const double roundings =
      std::clamp(kLargestShare * std::abs(end), kFewRoundings * pair.rounding, kEndRoundings * pair.rounding);
  return std::max(roundings, kLeastShare * std::abs(end));
}

// A source with few digits scatters its zero modes about 0, and a band from 0 is meant to hold them all. So
// if its few negative values may be that, the count moves below them.
Count below_zero_modes(const Communicator& ranks, ShiftedPencil& pencil, SpectrumSearch& search,
                       const Count& at_zero) {
  constexpr Index kMostZeroModes = 600;  // of a hundred free parts
  const Index negative = at_zero.negative - pencil.multipliers();
  if (negative == 0 || negative > kMostZeroModes) return at_zero;
  const std::array shift{-kSourcePrecision * pencil.scales().typical_ratio};
  const Count below = count_together(ranks, pencil, search, shift, 0).front();
  return below.negative == pencil.multipliers() ? below : at_zero;
}

// The least of the pairs' values if the negative ones are such zero modes, and else 0. They then lie in a
// cluster about 0 that is far from the other values, and the source's digits explain each. Where the digits
// do not show it, the cluster must reach about as far above 0 as below: a value that is only negative is an
// unstable motion. It is then tiny beside its own terms or, where those are rounding too, the next value.
double least_zero_mode(std::span<const FoundPair> pairs, const Selection& interval) {
  constexpr double kFar = 1e3;
  constexpr double kSameSize = 30;
  double reach = 0;
  auto next = pairs.begin();
  for (; next != pairs.end() && next->value() <= kFar * reach; ++next) {
    reach = std::max(reach, std::abs(next->value()));
  }
  if (reach == 0 || interval.upper <= kFar * reach) return 0;
  const auto cancel_to = [&](double share) {
    return std::all_of(pairs.begin(), next, [&](const FoundPair& pair) {
      return std::abs(pair.value()) <= share * pair.ritz.energy;
    });
  };
  const bool scattered = kSameSize * std::prev(next)->value() >= reach;
  const bool tiny =
      cancel_to(kSourcePrecision) || (next != pairs.end() && reach <= kSourcePrecision * next->value());
  return cancel_to(interval.precision) || (scattered && tiny) ? pairs.front().value() : 0;
}

}  // namespace

// The counts are taken just outside the ends, where a value that lies on one cannot upset them.
std::vector<FoundPair> find_interval(const Communicator& ranks, ShiftedPencil& pencil, SpectrumSearch& search,
                                     const Selection& interval) {
  const double lower = interval.lower;
  const double upper = interval.upper;
  Window window{pencil.within_horizon(lower), pencil.within_horizon(upper)};
  const std::array shifts{window.lower - pencil.scales().margin(window.lower),
                          window.upper + pencil.scales().margin(window.upper)};
  std::vector<Count> ends =
      count_together(ranks, pencil, search, shifts, window.upper / 2 + window.lower / 2);
  if (lower == 0) ends.front() = below_zero_modes(ranks, pencil, search, ends.front());
  window = {ends.front().shift, ends.back().shift};
  const Index count = std::max<Index>(ends.back().negative - ends.front().negative, 0);
  if (count == 0) return {};
  search.reserve(count, fmt::format("the interval holds {} values, and finding their vectors", count));

  if (ranks.ranks() > 1) {
    for (Window slice : share_slices(ranks, pencil, search, window)) search.find_all(slice);
    for (const Count& other : ranks.all_gather(search.counts().all())) search.counts().add(other);
    gather_pairs(ranks, pencil, search);
  }
  if (ranks.rank() > 0) return {};
  search.find_all(window);

  const std::span<const FoundPair> found = search.found().between(window.lower, window.upper);
  const double least = lower == 0 ? least_zero_mode(found, interval) : lower;
  std::vector<FoundPair> pairs;
  for (const FoundPair& pair : found) {
    const bool inside =
        pair.value() >= least - slack(pair, lower) && pair.value() <= upper + slack(pair, upper);
    if (inside && !pair.indeterminate) pairs.push_back(pair);
  }
  return pairs;
}

}  // namespace trivet::eigen
