// The assignment of clusters to classes under which most rows agree, by the Hungarian method on a sparse
// table: each class in turn takes a label along a shortest augmenting path (Jonker and Volgenant 1987).
#include <limits>
#include <numeric>
#include <queue>
#include <tuple>
#include <utility>

#include "plugins/score/contingency.hpp"

namespace trivet::score {
namespace {

constexpr Index kNone = -1;
constexpr Index kFar = std::numeric_limits<Index>::max();

struct Option {
  Index label;
  Index count;
};

// A class that takes a label gains the count less the label's price. Prices keep every matched class on an
// option of its greatest gain, which makes the matching the best one. Each class also has a private label of
// count 0, which stands for staying alone.
class Matcher {
 public:
  explicit Matcher(const Contingency& table)
      : table_(table),
        starts_(table.true_classes + 1),
        held_(table.true_classes, Option{kNone, 0}),
        labels_(table.predicted_classes + table.true_classes) {
    for (const Contingency::Cell& cell : table.cells) ++starts_[cell.truth + 1];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  }

  void add_class(Index added) {
    const Index end = find_free_label(added);
    const Index length = labels_[end].loss;
    for (Index label = end; label != kNone;) {
      Label& taken = labels_[label];
      taken.owner = taken.taker;
      label = std::exchange(held_[taken.taker], {label, taken.taker_count}).label;
    }
    for (const Index label : reached_) {
      labels_[label].price += std::max<Index>(0, length - labels_[label].loss);
      labels_[label].loss = kFar;
    }
    reached_.clear();
  }

  [[nodiscard]] Index visits() const { return visits_; }
  [[nodiscard]] Index total() const {
    Index sum = 0;
    for (const Option& option : held_) sum += option.count;
    return sum;
  }

 private:
  struct Label {
    Index owner = kNone;
    Index price = 0;
    Index loss = kFar;  // of the cheapest chain of moves that ends in `taker` taking this label
    Index taker = kNone;
    Index taker_count = 0;
  };

  // Dijkstra's search. Among equal losses a free label comes first, which ends it early.
  Index find_free_label(Index added) {
    using Entry = std::tuple<Index, bool, Index>;
    std::priority_queue<Entry, std::vector<Entry>, std::greater<>> queue;
    const auto offer = [&](Index taker, Index loss_so_far) {
      const auto consider = [&](Option option) {
        Label& label = labels_[option.label];
        const Index loss = loss_so_far - (option.count - label.price);
        if (loss >= label.loss) return;
        if (label.loss == kFar) reached_.push_back(option.label);
        label = {label.owner, label.price, loss, taker, option.count};
        queue.emplace(loss, label.owner != kNone, option.label);
      };
      for (Index i = starts_[taker]; i < starts_[taker + 1]; ++i)
        consider({table_.cells[i].predicted, table_.cells[i].count});
      consider({table_.predicted_classes + taker, 0});
      visits_ += starts_[taker + 1] - starts_[taker];
    };
    offer(added, 0);
    while (true) {
      const auto [loss, owned, label] = queue.top();
      queue.pop();
      if (!owned) return label;
      const Label& best = labels_[label];
      if (loss == best.loss) offer(best.owner, loss + held_[best.owner].count - best.price);
    }
  }

  const Contingency& table_;
  std::vector<Index> starts_;  // of each class's cells
  std::vector<Option> held_;
  std::vector<Label> labels_;
  std::vector<Index> reached_;
  Index visits_ = 0;
};

}  // namespace

std::optional<Index> best_matching(const Contingency& table, const Call& call, Index most_visits) {
  Matcher matcher(table);
  for (Index c = 0; c < table.true_classes; ++c) {
    call.check_stop();
    if (matcher.visits() > most_visits) return std::nullopt;
    matcher.add_class(c);
  }
  return matcher.total();
}

}  // namespace trivet::score
