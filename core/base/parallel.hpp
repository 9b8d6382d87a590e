// The host's own loop on threads; it links neither OpenMP nor TBB.
#pragma once

#include <cstdint>
#include <functional>

#include "core/base/options.hpp"

namespace trivet::files {

// Throws `Stopped` if the caller asks for that.
void check_stop(const Control& control);

// How many workers a loop of `count` pieces has.
int workers_for(const Control& control, Index count);

// Calls `body(piece, worker)` for each piece in [0, count), starting them in order. If any throw, the
// exception of the first such piece comes out, so a message does not depend on the number of threads.
void for_each_piece(const Control& control, Index count, const std::function<void(Index, int)>& body);

// Calls `body(begin, end)` on ranges that cover [0, count), each about a piece's worth of items.
void for_each_range(const Control& control, Index count, Index item_bytes,
                    const std::function<void(Index, Index)>& body);

}  // namespace trivet::files
