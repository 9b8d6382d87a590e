// What a saved value must carry for its rows to line up with the user's again: the rows that a tree's leaves
// pass over, and the ids of a graph's nodes. Other programs do not see remarks, so the value stays valid
// there.
#pragma once

#include "core/binding/data.hpp"

namespace trivet::core {

std::vector<std::string> remarks_on(const Data& output);

// The rows that the leaves of a tree in `table` stand for.
Rows leaves_in(const files::Table& table);

// The nodes of the sparse matrix in `table`, if it names them.
std::optional<Rows> nodes_in(const files::Table& table);

}  // namespace trivet::core
