#include "plugins/radius_neighbors/searches.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "plugins/lib/base/random.hpp"
#include "plugins/lib/search/graph_output.hpp"
#include "plugins/lib/search/range_searcher.hpp"

namespace trivet::radius_neighbors {
namespace {

constexpr Index kSample = 256;
// Fewer rows do not repay a sample, and more queries get an index in any case.
constexpr Index kLeastSampled = 8 * kSample;

kernels::Points sample_of(const kernels::Points& all) {
  std::vector<std::int32_t> rows(kSample);
  kernels::Random random(0);
  for (std::int32_t& row : rows) row = static_cast<std::int32_t>(random.below(all.rows()));
  return all.select(std::move(rows));
}

double real(Index count) { return static_cast<double>(count); }

std::string with_commas(double count) {
  std::string digits = fmt::format("{:.0f}", count);
  for (auto place = std::ssize(digits) - 3; place > 0; place -= 3) digits.insert(place, 1, ',');
  return digits;
}

std::string spell_bytes(double bytes) {
  return bytes < 1e10 ? with_commas(std::ceil(bytes / 1e6)) + " MB" : with_commas(bytes / 1e9) + " GB";
}

[[noreturn]] void refuse(const Searches& searches, const std::string& pairs, double bytes) {
  const double allowed = real(searches.call.memory_bytes());
  throw Failure(fmt::format(
      "there are {} pairs within the radius. They would need {} of memory, and the step may use {}. "
      "Lower the radius, give fewer queries at a time, or ask only for counts.",
      pairs, spell_bytes(bytes + allowed - real(searches.spare_bytes)), spell_bytes(allowed)));
}

}  // namespace

bool is_crowded(const Call& call, const kernels::SearchEngine& engine, const kernels::Points& points,
                const kernels::Points& queries, double radius) {
  constexpr Index kPairsAsIndexedRow = 8;  // measuring so many costs about as much
  const int ranks = call.communicator().ranks();
  if (points.rows() < kLeastSampled || queries.rows() <= kPairsAsIndexedRow ||
      queries.rows() >= kLeastSampled * ranks)
    return false;
  std::vector<Index> counts(queries.rows());
  engine.index(call, sample_of(points), queries.rows())
      ->count_within(call, {&queries, {0, queries.rows()}, radius}, counts);
  return std::reduce(counts.begin(), counts.end()) > kPairsAsIndexedRow * kSample;
}

Index pair_bytes(const Call& call) {
  return (call.wanted("pairs") ? 2 * Index{sizeof(Index)} + Index{sizeof(double)} : 0) +
         (call.wanted("graph") ? kernels::GraphWriter::kEntryBytes : 0);
}

double listing_bytes(const Call& call, Index pairs, Index most) {
  constexpr double kListedBytes = 2 * sizeof(kernels::Neighbor);  // a list may be half empty
  constexpr double kSortingBytes = 160;                           // by distance, and again by row
  const double workers = call.workers();
  return kListedBytes * std::min(real(pairs), workers * kernels::kMostOpenLists * real(most)) +
         kSortingBytes * workers * real(most);
}

// In units of the greatest, the sampled counts add up to a number whose root has a deviation of at most a
// half, like that of a Poisson variable.
PairForecast::PairForecast(const Searches& searches) {
  constexpr double kEightDeviations = 4;
  if (searches.count() < kLeastSampled) return;
  const Phase phase(searches.call, "count");
  const kernels::Points sample = sample_of(searches.queries);
  std::vector<Index> counts(kSample);
  searches.index.count_within(searches.call, {&sample, {0, kSample}, searches.radius}, counts);
  for (Index& count : counts) count -= searches.call.has("queries") ? 0 : 1;

  most = std::ranges::max(counts);
  if (most == 0) return;
  const double sum = real(std::reduce(counts.begin(), counts.end()));
  expected = sum / kSample * real(searches.count());
  const double share = std::max(0.0, 1 - kEightDeviations / std::sqrt(sum / real(most)));
  surely = expected * share * share;
}

void count_pairs(const Searches& searches, std::span<Index> counts) {
  const Phase phase(searches.call, "count");
  const kernels::RadiusSearch search = searches.share("counting");
  searches.index.count_within(searches.call, search, counts.subspan(search.range.begin, search.range.size()));
  searches.call.communicator().complete(counts);
}

void count_pairs_that_fit(const Searches& searches, const PairForecast& forecast, std::span<Index> counts) {
  constexpr double kQuicklyCounted = 1e9;  // in a few seconds, even in many columns
  const double spare = real(searches.spare_bytes);
  const double each = real(pair_bytes(searches.call));
  if (forecast.surely > std::max(kQuicklyCounted, spare / each))
    refuse(searches, "about " + with_commas(forecast.expected), forecast.expected * each);
  count_pairs(searches, counts);
  const Index pairs = std::reduce(counts.begin(), counts.end());
  const double bytes = real(pairs) * each + listing_bytes(searches.call, pairs, std::ranges::max(counts));
  if (bytes > spare) refuse(searches, with_commas(real(pairs)), bytes);
}

}  // namespace trivet::radius_neighbors
