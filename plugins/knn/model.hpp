// What `knn` keeps of its inputs: the labelled points, their index and their classes or numbers; and the
// search for queries' neighbours among them, in batches that fit the memory.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "plugins/lib/base/buffer.hpp"
#include "plugins/lib/distance/points.hpp"
#include "plugins/lib/search/search.hpp"

namespace trivet::knn {

// The input `labels`. A voter is a row that has a label; voters are numbered in row order.
struct Labels {
  explicit Labels(const Call& call);

  // Neighbours' labels lie scattered in memory.
  [[gnu::always_inline]] void prefetch(std::span<const Index> voters) const {
    for (const Index voter : voters)
      __builtin_prefetch(regress ? static_cast<const void*>(&numbers[voter]) : &classes[voter]);
  }

  bool regress;
  std::vector<Index> voter_rows;
  std::vector<Index> unlabelled_rows;
  std::vector<double> numbers;           // for each voter, to regress
  std::vector<std::int32_t> classes;     // for each voter, to classify; numbered in sorted order
  std::vector<Index> class_rows;         // for each class, a row that has it
  std::vector<std::string> class_names;  // for each class
};

struct Model : Prepared {
  explicit Model(const Call& call);

  kernels::Points voters;
  Labels labels;
  std::optional<kernels::Points> unlabelled;
  std::unique_ptr<kernels::SearchIndex> index;  // of the voters
};

// One query's nearest voters, nearest first.
struct Neighbors {
  std::span<const Index> voters;
  std::span<const double> distances;
};

// The neighbours of this rank's share of some queries, found batch by batch so that they fit the memory.
class NeighborBatches {
 public:
  // The memory for a batch of the least size: fewer queries would share too little of their search.
  static Index least_bytes(Index queries, Index k);

  // With no queries, each voter from the others. Batches may take `spare_bytes` more than the least.
  NeighborBatches(const Call& call, const Model& model, const kernels::Points* queries, Index k,
                  Index spare_bytes);

  // Calls use(query, neighbours, worker) in parallel. If one batch holds all, a second call searches no more.
  void for_each(const std::function<void(Index, const Neighbors&, int)>& use);

 private:
  [[nodiscard]] Index count() const { return (queries_ != nullptr ? *queries_ : model_.voters).rows(); }
  void search(Range batch);

  Call call_;
  const Model& model_;
  const kernels::Points* queries_;
  Index k_;
  Range mine_;
  Index batch_size_;
  Index held_from_ = -1;  // the first query of the batch in the buffers
  kernels::Buffer<Index> voters_;
  kernels::Buffer<double> distances_;
};

}  // namespace trivet::knn
