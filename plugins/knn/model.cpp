#include "plugins/knn/model.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "plugins/lib/search/queries.hpp"

namespace trivet::knn {
namespace {

using kernels::Points;

// Squared errors of numbers this large still add up to a finite number.
constexpr double kLargestNumber = 1e145;

void read_numbers(const Column& column, Labels& labels) {
  if (column.is_text()) {
    throw BadInput("these labels are text, and task = \"regress\" needs numbers. Set task = \"classify\".",
                   {"labels"});
  }
  for (const Index row : labels.voter_rows) {
    if (std::abs(column[row]) > kLargestNumber) {
      throw BadInput(fmt::format("{} is outside the range that can be averaged, {} to {}", column[row],
                                 -kLargestNumber, kLargestNumber),
                     {"labels", row, 0});
    }
    labels.numbers.push_back(column[row]);
  }
}

// The codes of a text column have the order of its texts.
template <Cell T>
void read_classes(const Column& column, Labels& labels) {
  const std::span<const T> cells = column.cells<T>();
  std::unordered_map<T, std::int32_t> class_of;
  for (const Index row : labels.voter_rows) {
    if (!class_of.try_emplace(cells[row]).second) continue;
    if (std::isinf(column[row]))
      throw BadInput(fmt::format("{} is not a finite number", column[row]), {"labels", row, 0});
    labels.class_rows.push_back(row);
  }
  std::ranges::sort(labels.class_rows, {}, [&](Index row) { return cells[row]; });
  for (const Index row : labels.class_rows) {
    class_of[cells[row]] = static_cast<std::int32_t>(labels.class_names.size());
    labels.class_names.push_back(column.is_text() ? column.dictionary()[static_cast<Index>(cells[row])]
                                                  : fmt::format("{}", cells[row]));
  }
  labels.classes.reserve(labels.voter_rows.size());
  for (const Index row : labels.voter_rows) labels.classes.push_back(class_of[cells[row]]);
}

constexpr Index kNeighborBytes = sizeof(Index) + sizeof(double);

}  // namespace

Labels::Labels(const Call& call) : regress(call.text("task") == "regress") {
  const Column column = call.table("labels")[0];
  const Index rows = call.array("points").rows();
  if (column.rows() != rows) {
    throw BadInput(
        fmt::format("there are {} labels for {} points. Give one label for each point.", column.rows(), rows),
        {"labels"});
  }
  voter_rows.reserve(rows);
  for (Index row = 0; row < rows; ++row) (column.is_gap(row) ? unlabelled_rows : voter_rows).push_back(row);
  if (voter_rows.empty()) throw BadInput("every label is empty, so no row can vote", {"labels"});
  if (regress) {
    read_numbers(column, *this);
    return;
  }
  with_cells(column.dtype(), nullptr, [&]<class T>(const T* /*type*/) { read_classes<T>(column, *this); });
}

Model::Model(const Call& call) : voters(kernels::read_points(call)), labels(call) {
  if (labels.unlabelled_rows.empty()) return;
  unlabelled = voters.select({labels.unlabelled_rows.begin(), labels.unlabelled_rows.end()});
  voters = voters.select({labels.voter_rows.begin(), labels.voter_rows.end()});
}

Index NeighborBatches::least_bytes(Index queries, Index k) {
  constexpr Index kLeastNeighbors = 1 << 12;
  return kNeighborBytes * k * std::min(queries, kLeastNeighbors / k + 1);
}

NeighborBatches::NeighborBatches(const Call& call, const Model& model, const Points* queries, Index k,
                                 Index spare_bytes)
    : call_(call), model_(model), queries_(queries), k_(k), mine_(call.communicator().share(count())) {
  // Queries of one batch share work when they lie near each other, but past this size that gains little.
  constexpr Index kMostBytes = Index{1} << 29;
  const Index most = kernels::queries_per_rank(call, count());
  const Index bytes = least_bytes(most, k) + std::clamp<Index>(spare_bytes / 2, 0, kMostBytes);
  batch_size_ =
      std::ranges::min(call.communicator().one_of_each(std::min(most, bytes / (k * kNeighborBytes))));
  voters_ = kernels::Buffer<Index>(batch_size_ * k);
  distances_ = kernels::Buffer<double>(batch_size_ * k);
}

void NeighborBatches::for_each(const std::function<void(Index, const Neighbors&, int)>& use) {
  constexpr Index kNeighborsPerTask = 1 << 14;
  // Ranks search together, so each goes through as many batches as the one with most queries.
  for (Index before = 0; before < kernels::queries_per_rank(call_, count()); before += batch_size_) {
    const Index first = mine_.begin + before;
    const Range batch{first, std::min(first + batch_size_, mine_.end)};
    if (held_from_ != first) search(batch);
    const Phase phase(call_, "vote");
    call_.device().for_ranges(batch.size(), kNeighborsPerTask / k_ + 1, [&](Range range, int worker) {
      call_.check_stop();
      for (Index i = range.begin; i < range.end; ++i) {
        if (i + 1 < range.end) model_.labels.prefetch(voters_.span().subspan((i + 1) * k_, k_));
        use(first + i, {voters_.span().subspan(i * k_, k_), distances_.span().subspan(i * k_, k_)}, worker);
      }
    });
  }
}

void NeighborBatches::search(Range batch) {
  const Phase phase(call_, "search");
  const Index cells = batch.size() * k_;
  const kernels::Stage stage{queries_ != nullptr ? "searching" : "leaving each out",
                             batch.begin - mine_.begin, mine_.size()};
  model_.index->nearest_rows(call_, {queries_, batch, k_, stage}, voters_.span().first(cells),
                             distances_.span().first(cells));
  held_from_ = batch.begin;
}

}  // namespace trivet::knn
