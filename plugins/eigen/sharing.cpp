#include "plugins/eigen/sharing.hpp"

namespace trivet::eigen {
namespace {

struct Summary {
  Index component = 0;
  Index ritz_values = 0;
  Index steps = 0;
  Index letters = 0;  // in the preconditioner's name
};

template <class Items>
void append(const Items& items, std::vector<typename Items::value_type>& all) {
  all.insert(all.end(), items.begin(), items.end());
}

template <class Items, class Iterator>
void take(Iterator& next, Index count, Items& items) {
  items.assign(next, next + count);
  next += count;
}

}  // namespace

void share_ritz_values(const Communicator& ranks, std::span<const std::int32_t> holders,
                       std::vector<Eigenpairs>& solved) {
  if (ranks.ranks() == 1) return;
  std::vector<Summary> summaries;
  std::vector<RitzValue> ritz_values;
  std::vector<double> history;
  std::vector<char> names;
  for (Index component = 0; component < std::ssize(solved); ++component) {
    if (holders[component] != ranks.rank()) continue;
    const Eigenpairs& pairs = solved[component];
    summaries.push_back({component, std::ssize(pairs.ritz_values), std::ssize(pairs.history),
                         std::ssize(pairs.preconditioner)});
    append(pairs.ritz_values, ritz_values);
    append(pairs.history, history);
    append(pairs.preconditioner, names);
  }
  ritz_values = ranks.all_gather(std::move(ritz_values));
  history = ranks.all_gather(std::move(history));
  names = ranks.all_gather(std::move(names));
  auto next_value = ritz_values.begin();
  auto next_step = history.begin();
  auto next_letter = names.begin();
  for (const Summary& summary : ranks.all_gather(std::move(summaries))) {
    Eigenpairs& pairs = solved[summary.component];
    take(next_value, summary.ritz_values, pairs.ritz_values);
    take(next_step, summary.steps, pairs.history);
    take(next_letter, summary.letters, pairs.preconditioner);
  }
}

}  // namespace trivet::eigen
