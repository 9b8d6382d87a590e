#include "plugins/lib/search/ranks/query_exchange.hpp"

#include <numeric>

#include "plugins/lib/base/radix_sort.hpp"

namespace trivet::kernels {

QueryExchange::QueryExchange(const Call& call, const AllQueries& all, const Buffer<KeyedItem>& sites,
                             int site_bits, Index packet)
    : call_(call), sent_(call.communicator().ranks()) {
  const Communicator ranks = call.communicator();
  Buffer<KeyedItem> order(all.size());
  const Index first = all.places_of(ranks.rank()).begin;
  for (Index i = 0; i < sites.size(); ++i)
    order[first + i] = {sites[i].key, static_cast<std::int32_t>(first + i)};
  std::vector<Index> counts;
  for (int rank = 0; rank < ranks.ranks(); ++rank) counts.push_back(all.places_of(rank).size());
  ranks.complete_parts(order.span(), counts);
  radix_sort(call.device(), order, site_bits);

  std::vector<std::int32_t> dealt;  // places among all
  for (Index begin = ranks.rank() * packet; begin < all.size(); begin += ranks.ranks() * packet) {
    for (Index i = begin; i < std::min(begin + packet, all.size()); ++i) dealt.push_back(order[i].item);
  }
  for (const std::int32_t place : dealt) ++sent_[all.rank_of(place)];
  std::exclusive_scan(sent_.begin(), sent_.end(), counts.begin(), Index{0});
  std::vector<std::int32_t> asked(dealt.size());
  for (const std::int32_t place : dealt) {
    const Index asker = all.rank_of(place);
    rows_.push_back(all.row(place));
    places_.push_back(static_cast<std::int32_t>(counts[asker]++));
    asked[places_.back()] = static_cast<std::int32_t>(place - all.places_of(asker).begin);
  }
  received_ = ranks.announce(sent_);
  arrival_.resize(sites.size());
  ranks.exchange<std::int32_t>(asked, sent_, arrival_, received_);
}

template <class T>
void QueryExchange::hand_back(std::span<const T> answers, Index k, std::span<T> own) const {
  constexpr Index kCellsPerTask = 1 << 15;
  const auto cells = [k](std::vector<Index> queries) {
    for (Index& count : queries) count *= k;
    return queries;
  };
  Buffer<T> arrived(std::ssize(own));
  call_.communicator().exchange(answers, cells(sent_), arrived.span(), cells(received_));
  call_.device().for_ranges(std::ssize(arrival_), kCellsPerTask / k + 1, [&](Range range, int /*worker*/) {
    for (Index i = range.begin; i < range.end; ++i) std::copy_n(&arrived[i * k], k, &own[arrival_[i] * k]);
  });
}

template void QueryExchange::hand_back(std::span<const Index>, Index, std::span<Index>) const;
template void QueryExchange::hand_back(std::span<const double>, Index, std::span<double>) const;

}  // namespace trivet::kernels
