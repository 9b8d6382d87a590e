// Divides a scan among ranks and workers: by queries where there are many, and otherwise by points.
#include "plugins/lib/search/scan/scan.hpp"

#include "plugins/lib/search/ranks/all_queries.hpp"
#include "plugins/lib/search/row_answers.hpp"

namespace trivet::kernels {
namespace {

constexpr Index kVector = 16;  // queries that cost no more than one
// Fewer queries than this for each would leave workers waiting for memory.
constexpr Index kLeastSharing = 4 * kVector;
// Less work than this does not repay waking a worker.
constexpr Index kLeastTaskCells = 1 << 21;
// Each part of the points has its own neighbours for every query, until they are merged. A worker has room
// for this many, 2 MB.
constexpr Index kMostUnmerged = 1 << 17;

// A block's queries share each load and rounding of a row, but they and their candidates should stay in
// cache.
Index vectors_in_block(Index columns, Index k) {
  constexpr Index kCachedCells = 1 << 20;
  if (k > 64 + columns) return 2;
  return columns < 96 ? 8 : std::clamp<Index>(kCachedCells / kVector / columns, 2, 16);
}

class Scan {
 public:
  // Measuring 8 pairs for each row costs about as much as indexing it.
  Scan(const Call& call, const Points& points, const PointSearch& search, bool may_give_up)
      : call_(call),
        points_(points),
        search_(search),
        k_(rows_to_find(search)),
        may_give_up_(may_give_up),
        allowance_(may_give_up ? 8 * points.rows() : INT64_MAX) {}

  [[nodiscard]] bool gave_up() const { return allowance_ < 0; }

  // Calls deliver(query, neighbours) for the queries from 0 to `count`, whose rows row_of() gives.
  template <class RowOf, class Deliver>
  void run(Index count, const RowOf& row_of, Range rows, const Deliver& deliver) {
    const Index cells = rows.size() * (points_.columns() + 8);
    const Index vectors = divided_up(count, kVector);
    const Index workers = std::clamp<Index>(
        cells * std::min<Index>(vectors, INT16_MAX) / (kLeastTaskCells / kVector), 1, call_.workers());
    const Index affordable = std::clamp<Index>(workers * kMostUnmerged / (count * k_ + 1), 1, workers);
    const Index parts = count >= kLeastSharing * workers ? 1 : affordable;
    const Index teams = divided_up(workers, parts);
    const Index blocks =
        std::min(vectors, divided_up(vectors, vectors_in_block(points_.columns(), k_) * teams) * teams);
    const bool in_halves = may_give_up_ && scans_in_halves(points_.norm(), points_.columns(), count);

    Buffer<Neighbor> partial(parts > 1 ? count * parts * k_ : 0);
    std::atomic<Index> done = 0;
    call_.device().for_each(blocks * parts, [&](Index task, int /*worker*/) {
      if (gave_up()) return;
      const Index block = task / parts;
      const Index part = task % parts;
      const Index first = vectors * block / blocks * kVector;
      std::vector<std::int32_t> queries(std::min(count, vectors * (block + 1) / blocks * kVector) - first);
      for (Index i = 0; i < std::ssize(queries); ++i) queries[i] = row_of(first + i);
      const Range some{rows.begin + rows.size() * part / parts,
                       rows.begin + rows.size() * (part + 1) / parts};
      NearestCollector nearest(std::ssize(queries), k_);
      scan_rows({call_, points_, some, queries_of(search_, points_), queries, in_halves, allowance_},
                nearest);
      if (parts > 1) std::ranges::copy(nearest.nearest(), &partial[(part * count + first) * k_]);
      for (Index i = 0; parts == 1 && !gave_up() && i < std::ssize(queries); ++i)
        deliver(first + i, nearest.of(i).data());
      search_.stage.report(call_, (done += std::ssize(queries)) * search_.range.size() / (count * parts));
    });
    if (parts > 1 && !gave_up()) merge(partial.span(), count, {0, count}, deliver);
  }

  // `partial` has, for each part of the points, the neighbours of `count` queries.
  template <class Deliver>
  void merge(std::span<const Neighbor> partial, Index count, Range queries, const Deliver& deliver) const {
    constexpr Index kNeighborsPerTask = 1 << 13;
    const Index grain = kNeighborsPerTask * count / std::ssize(partial) + 1;
    call_.device().for_ranges(queries.size(), grain, [&](Range range, int /*worker*/) {
      Shortlists list(1, k_);
      Buffer<Neighbor> found(k_);
      for (Index query = queries.begin + range.begin; query < queries.begin + range.end; ++query) {
        list.clear(0);
        for (Index first = query * k_; first < std::ssize(partial); first += count * k_) {
          for (const Neighbor& neighbor : partial.subspan(first, k_)) list.offer(0, neighbor);
        }
        list.write(0, found.data());
        deliver(query, found.data());
      }
    });
  }

 private:
  const Call& call_;
  const Points& points_;
  const PointSearch& search_;
  Index k_;
  bool may_give_up_;
  std::atomic<Index> allowance_;
};

}  // namespace

Index scan_bytes(const Call& call, const SearchShape& shape) {
  const Index k = shape.k + 1;
  const Index queries = shape.queries * call.communicator().ranks();
  const Index block = kVector * std::min(divided_up(queries, kVector), vectors_in_block(shape.columns, k));
  // A query is kept in float64 and in float32, and has three lists and a float32 for each row in its log. A
  // log that starts with room for all rows never grows; any other may double (see Candidates).
  const Index logged = shape.rows <= 1024 + 16 * k ? shape.rows : std::min(2 * shape.rows, 4096 + 128 * k);
  const Index per_query = 12 * shape.columns + 64 * k + 5 * logged + 1024;
  // A chunk of rows in float32, and the old log of a vector of queries while it grows.
  const Index chunk = 4 * std::max<Index>(1 << 14, 64 * shape.columns) + 2 * kVector * logged;
  const Index unmerged = Index{sizeof(Neighbor)} * std::min(queries * k, kMostUnmerged);
  return call.workers() * (block * per_query + chunk + unmerged) +
         (call.communicator().ranks() > 1 ? 8 * unmerged : 0);
}

Index queries_in_scanned_block(Index columns, Index k) { return kVector * vectors_in_block(columns, k); }

bool scan_for_rows(const Call& call, const Points& points, const PointSearch& search, std::span<Index> rows,
                   std::span<double> reduced, bool may_give_up) {
  const Communicator ranks = call.communicator();
  const AllQueries all(ranks, search.range);
  const Range mine = all.places_of(ranks.rank());
  const auto row_of = [&](Index place) { return all.row(place); };
  const auto deliver = [&](Index place, const Neighbor* found) {
    write_answer(search, search.range.begin + place - mine.begin, found, place - mine.begin, rows, reduced);
  };
  Scan scan(call, points, search, may_give_up);
  const Index k = rows_to_find(search);
  // Every rank would gather the neighbours of all the parts.
  const bool too_many = all.size() * k > kMostUnmerged * 4 / ranks.ranks();
  if (ranks.ranks() == 1 || all.size() >= kLeastSharing * ranks.ranks() || too_many) {
    scan.run(
        mine.size(), [&](Index i) { return static_cast<std::int32_t>(search.range.begin + i); },
        {0, points.rows()}, [&](Index i, const Neighbor* found) { deliver(mine.begin + i, found); });
  } else if (all.size() > 0) {
    std::vector<Neighbor> found(all.size() * k, Neighbor::none());
    scan.run(all.size(), row_of, ranks.share(points.rows()),
             [&](Index place, const Neighbor* best) { std::copy_n(best, k, &found[place * k]); });
    scan.merge(ranks.all_gather(std::move(found)), all.size(), mine, deliver);
  }
  return std::ranges::count(ranks.one_of_each<int>(scan.gave_up() ? 1 : 0), 1) == 0;
}

}  // namespace trivet::kernels
