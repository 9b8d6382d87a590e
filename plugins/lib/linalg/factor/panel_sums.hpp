// The exchange of the fan-in method: a rank adds up its updates to panels that other ranks hold, and sends
// each sum once.
#pragma once

#include <algorithm>
#include <map>
#include <numeric>

#include "plugins/lib/linalg/dense/product.hpp"
#include "plugins/lib/linalg/factor/layout.hpp"

namespace trivet::linalg {

template <class T>
class PanelSums {
 public:
  // `panels` is the same list on every rank, and ascends by owner. has_terms(panel) tells if this rank adds
  // to one.
  template <class HasTerms>
  PanelSums(const SupernodalLayout& layout, std::span<const std::int32_t> panels, const HasTerms& has_terms)
      : layout_(layout), panels_(panels), listed_(layout.ranks.ranks()), counts_(layout.ranks.ranks()) {
    Index cells = 0;
    for (std::int32_t at = 0; at < std::ssize(panels); ++at) {
      const Panel& panel = layout.panels[panels[at]];
      if (layout.holds(panel) || !has_terms(panels[at])) continue;
      list_.push_back(at);
      ++listed_[panel.owner];
      counts_[panel.owner] += panel.cells();
      places_[panels[at]] = std::exchange(cells, cells + panel.cells());
    }
    terms_.resize(cells + kReadAhead);
  }

  // Not cleared; null for a panel without terms.
  T* room_for(std::int32_t panel) {
    const auto found = places_.find(panel);
    return found == places_.end() ? nullptr : &terms_[found->second];
  }

  // Adds the terms of all ranks to the panels that are held in `factor`.
  void add_at_owners(T* factor) {
    const Communicator& ranks = layout_.ranks;
    const std::vector<std::int32_t> arriving = ranks.all_to_all<std::int32_t>(list_, listed_);
    const std::vector<Index> expected = ranks.announce(counts_);
    RawVector<T> received(std::reduce(expected.begin(), expected.end()));
    ranks.exchange<T>(terms_, counts_, received, expected);
    const T* terms = received.data();
    for (const std::int32_t at : arriving) {
      const Panel& panel = layout_.panels[panels_[at]];
      T* cells = factor + panel.cells_at;
      std::transform(terms, terms + panel.cells(), cells, cells, std::plus());
      terms += panel.cells();
    }
  }

 private:
  const SupernodalLayout& layout_;
  std::span<const std::int32_t> panels_;
  std::vector<std::int32_t> list_;  // places in `panels_`
  std::vector<Index> listed_;       // panels for each rank
  std::vector<Index> counts_;       // cells for each rank
  std::map<std::int32_t, Index> places_;
  RawVector<T> terms_;
};

}  // namespace trivet::linalg
