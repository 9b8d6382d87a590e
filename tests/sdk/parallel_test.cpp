// The two ways in which work is divided: a device's loop and the communicator.
#include <gmock/gmock.h>

#include "tests/support/backends.hpp"
#include "tests/support/thread_ranks.hpp"
#include "trivet/communicator.hpp"

namespace trivet::tests {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;

class Loop : public OnEachBackend {};
TRIVET_ON_EACH_BACKEND(Loop);

TEST_P(Loop, VisitsEachIndexOnceAndNeverSharesAWorker) {
  const Device loop(device(backend()));
  std::vector<int> visits(10007);
  std::vector<std::atomic<int>> busy(loop.workers());
  loop.for_ranges(std::ssize(visits), 3, [&](Range range, int worker) {
    EXPECT_EQ(busy.at(worker)++, 0);
    for (Index i = range.begin; i < range.end; ++i) ++visits.at(i);
    --busy.at(worker);
  });
  EXPECT_THAT(visits, Each(1));
}

TEST_P(Loop, ThrowsWhatItsBodyThrew) {
  const auto body = [](Index index, int /*worker*/) {
    if (index == 50) throw BadInput("fifty");
  };
  EXPECT_STREQ(error_of([&] { Device(device(backend())).for_each(100, body); }).what(), "fifty");
}

TEST(Communicator, GathersInRankOrder) {
  on_thread_ranks(3, [](const trivet_communicator& abi) {
    const Communicator ranks(abi);
    EXPECT_THAT(ranks.all_gather(std::vector<int>(abi.rank, abi.rank)), ElementsAre(1, 2, 2));

    std::vector<int> rows(4, abi.rank);  // two rows, so rank 0 has none
    ranks.complete<int>(rows, 2);
    EXPECT_THAT(rows, ElementsAre(1, 1, 2, 2));

    ranks.complete_parts<int>(rows = std::vector<int>(4, abi.rank), std::vector<Index>{3, 0, 1});
    EXPECT_THAT(rows, ElementsAre(0, 0, 0, 2));
  });
}

TEST(Communicator, AddsInRankOrder) {
  on_thread_ranks(3, [](const trivet_communicator& abi) {
    for (const int count : {1, 5000}) {
      std::vector<double> terms(count);
      for (int i = 0; i < count; ++i) terms[i] = abi.rank == 0 ? 1.0 + i % 2 * 0.5 : 0x1p-53;
      Communicator(abi).sum<double>(terms);
      for (int i = 0; i < count; ++i) ASSERT_EQ(terms[i], 1.0 + i % 2 * 0.5);
    }
  });
}

TEST(Communicator, BroadcastsAndExchanges) {
  on_thread_ranks(2, [](const trivet_communicator& abi) {
    const Communicator ranks(abi);
    std::vector<int> items{abi.rank, 10 + abi.rank, 20 + abi.rank};
    const std::vector<int> expected = abi.rank == 0 ? std::vector{0, 1} : std::vector{10, 20, 11, 21};
    EXPECT_EQ(ranks.all_to_all<int>(items, std::vector<Index>{1, 2}), expected);
    ranks.broadcast<int>(items, 1);
    EXPECT_THAT(items, ElementsAre(1, 11, 21));
  });
}

}  // namespace
}  // namespace trivet::tests
