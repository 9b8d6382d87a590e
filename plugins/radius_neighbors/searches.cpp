#include "plugins/radius_neighbors/searches.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <numeric>

#include "plugins/lib/search/graph_output.hpp"
#include "plugins/lib/search/range_searcher.hpp"

namespace trivet::radius_neighbors {
namespace {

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
  throw Failure(
      fmt::format("there are {} pairs within the radius. They would need {} of memory, and the step may use "
                  "{}. Lower the "
                  "radius, give fewer queries at a time, or ask only for counts.",
                  pairs, spell_bytes(bytes + allowed - real(searches.spare_bytes)), spell_bytes(allowed)));
}

}  // namespace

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

void count_pairs(const Searches& searches, Range range, std::span<Index> counts) {
  const Phase phase(searches.call, "count");
  const kernels::RadiusSearch search = searches.share_of(range, "counting");
  searches.index.count_within(searches.call, search, counts.subspan(search.range.begin, search.range.size()));
  searches.call.communicator().complete(counts.subspan(range.begin, range.size()));
}

// In many columns, counting a pair costs as much as making it. So the queries are counted in growing batches,
// and once those are too many by themselves, the rest are counted only if that takes no more than a moment.
void count_pairs_that_fit(const Searches& searches, std::span<Index> counts) {
  constexpr Index kFirstBatch = 64;
  constexpr double kGrowth = 16;
  constexpr double kPatientSeconds = 5;
  const Call& call = searches.call;
  const Index queries = searches.count();
  const double room = real(searches.spare_bytes) / real(pair_bytes(call));
  Index pairs = 0;
  for (Range batch{0, std::min(kFirstBatch, queries)}; batch.size() > 0;) {
    const auto start = std::chrono::steady_clock::now();
    count_pairs(searches, batch, counts);
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    pairs = std::reduce(counts.begin() + batch.begin, counts.begin() + batch.end, pairs);
    const double expected = real(pairs) * real(queries) / real(batch.end);
    const double seconds_left = took.count() * real(queries - batch.end) / real(batch.size());
    // The first batch also pays for building the index.
    if (real(pairs) > room && batch.begin > 0 &&
        call.communicator().one_of_each(seconds_left)[0] > kPatientSeconds) {
      refuse(
          searches,
          fmt::format("at least {}, and probably about {},", with_commas(real(pairs)), with_commas(expected)),
          expected * real(pair_bytes(call)));
    }
    // Up to where the pairs should be too many, and a good way further each time.
    const double growth =
        std::clamp(room / (real(pairs) + 1), real(pairs) > room && batch.begin > 0 ? kGrowth : 2, kGrowth);
    batch = {batch.end, std::min(queries, static_cast<Index>(growth * real(batch.end)))};
  }
  const double bytes =
      real(pairs) * real(pair_bytes(call)) + listing_bytes(call, pairs, std::ranges::max(counts));
  if (bytes > real(searches.spare_bytes)) refuse(searches, with_commas(real(pairs)), bytes);
}

}  // namespace trivet::radius_neighbors
