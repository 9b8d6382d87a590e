// The assignment of clusters to classes under which most rows agree, by Kuhn's Hungarian method on a sparse
// table, with Pothen and Fan's search (1990) for many augmenting paths at once.
//
// Each class has a profit and each label a price, with profit + price >= count in every cell. A matching is
// the best one if its cells are tight, which is equality, and whatever it leaves alone has a profit or price
// of 0.
//
// A level falls from the greatest count to 0. A class joins at its own greatest count, and while it is alone
// its profit is the level. At each level the matching takes all the tight paths that it can. Then the classes
// that those alone still reach lose profit, and their labels gain as much, until another cell is tight. A
// class of r rows with profit p has at most r / p cells that can be tight, so one pass at every level takes
// O(rows log rows) in all.
#include <algorithm>
#include <utility>

#include "plugins/score/contingency.hpp"

namespace trivet::score {
namespace {

constexpr Index kNone = -1;

class Matcher {
 public:
  explicit Matcher(Contingency table)
      : cells_(std::move(table.cells)), classes_(table.true_classes), labels_(table.predicted_classes) {
    for (Index begin = 0, end = 0; begin < std::ssize(cells_); begin = end) {
      while (end < std::ssize(cells_) && cells_[end].truth == cells_[begin].truth) ++end;
      std::sort(cells_.begin() + begin, cells_.begin() + end, [](const auto& a, const auto& b) {
        return a.count != b.count ? a.count > b.count : a.predicted < b.predicted;
      });
      classes_[cells_[begin].truth] = {.begin = begin, .end = end, .profit = cells_[begin].count};
      waiting_.push_back(cells_[begin].truth);
    }
    std::ranges::sort(waiting_, {}, [&](Index c) { return std::pair(classes_[c].profit, -c); });
  }

  // The count of the best matching, unless that takes more visits to cells.
  std::optional<Index> total(const Call& call, Index most_visits) {
    for (Index level = next_to_join(); level > 0;) {
      for (; next_to_join() == level; waiting_.pop_back()) alone_.push_back(waiting_.back());
      for (bool grown = true; grown;) {
        call.check_stop();
        if (visits_ > most_visits) return std::nullopt;
        grown = augment();
      }
      level -= lower_profits(level - next_to_join());
    }
    Index sum = 0;
    for (const Label& label : labels_) sum += label.cell != kNone ? cells_[label.cell].count : 0;
    return sum;
  }

 private:
  struct Class {
    Index begin = 0;  // of its cells, by falling count
    Index end = 0;
    Index profit = 0;
  };
  struct Label {
    Index cell = kNone;  // that matches it
    Index price = 0;
    Index pass = 0;  // the last that reached it
  };
  // A class on the search's path: the cell that it is trying, and where its cells end in that direction.
  struct Visit {
    Index cell;
    Index end;
  };

  [[nodiscard]] Index next_to_join() const { return waiting_.empty() ? 0 : classes_[waiting_.back()].profit; }

  [[nodiscard]] bool is_tight(const Contingency::Cell& cell) const {
    return cell.count == classes_[cell.truth].profit + labels_[cell.predicted].price;
  }

  // Lowers the profits of the classes that the last pass reached, by the most that the cells and `most`
  // allow.
  Index lower_profits(Index most) {
    const auto for_reached_classes = [&](const auto& use) {
      for (const Index c : alone_) use(classes_[c]);
      for (const Index label : reached_) use(classes_[cells_[labels_[label].cell].truth]);
    };
    Index fall = most;
    for_reached_classes([&](const Class& reached) {
      for (Index at = reached.begin; fall > 1 && at < reached.end && reached.profit - cells_[at].count < fall;
           ++at, ++visits_) {
        const Label& label = labels_[cells_[at].predicted];
        if (label.pass != pass_) fall = std::min(fall, reached.profit + label.price - cells_[at].count);
      }
    });
    for_reached_classes([&](Class& reached) { reached.profit -= fall; });
    for (const Index label : reached_) labels_[label].price += fall;
    return fall;
  }

  // One pass of disjoint searches from the classes that are alone. If none succeeds, `reached_` then holds
  // all the labels that they reach.
  bool augment() {
    ++pass_;
    reached_.clear();
    return std::erase_if(alone_, [&](Index c) { return augment_from(c); }) > 0;
  }

  // Searches depth first for a tight path to a free label, and moves each class on it one label along.
  bool augment_from(Index start) {
    // Passes take turns in the order of the cells, so that none repeats the last one's detours.
    const Index step = pass_ % 2 == 0 ? 1 : -1;
    path_.clear();
    for (bool found = enter(start, step); !found;) {
      if (path_.empty()) return false;
      Visit& visit = path_.back();
      if ((visit.cell += step) == visit.end) {
        path_.pop_back();
        continue;
      }
      const Contingency::Cell& cell = cells_[visit.cell];
      Label& label = labels_[cell.predicted];
      if (label.pass == pass_ || !is_tight(cell)) continue;
      label.pass = pass_;
      reached_.push_back(cell.predicted);
      found = enter(cells_[label.cell].truth, step);
    }
    for (const Visit& visit : path_) labels_[cells_[visit.cell].predicted].cell = visit.cell;
    return true;
  }

  // Adds a class to the path. True if it has a tight cell with a free label, at which the path then ends.
  bool enter(Index c, Index step) {
    const auto [begin, end, profit] = classes_[c];
    Index cell = begin;
    for (; cell < end && cells_[cell].count >= profit; ++cell, ++visits_) {
      if (labels_[cells_[cell].predicted].cell != kNone || !is_tight(cells_[cell])) continue;
      path_.push_back({cell, cell});
      return true;
    }
    path_.push_back(step > 0 ? Visit{begin - 1, cell} : Visit{cell, begin - 1});
    return false;
  }

  std::vector<Contingency::Cell> cells_;
  std::vector<Class> classes_;
  std::vector<Label> labels_;
  std::vector<Index> waiting_;  // the classes that have not joined, the next one last
  std::vector<Index> alone_;
  std::vector<Index> reached_;
  std::vector<Visit> path_;
  Index pass_ = 0;
  Index visits_ = 0;
};

}  // namespace

std::optional<Index> best_matching(Contingency table, const Call& call, Index most_visits) {
  return Matcher(std::move(table)).total(call, most_visits);
}

}  // namespace trivet::score
