// What a saved value must carry to mean to a later step what it does in a pipeline: the rows that a tree or a
// sparse matrix has dropped, the ids of a graph's nodes, and that a graph holds distances. Other programs do
// not see remarks, so the value stays valid there.
#pragma once

#include "core/binding/data.hpp"

namespace trivet::core {

std::vector<std::string> remarks_on(const Data& output);
// Only the first of those, or none.
std::vector<std::string> remarks_on_dropped_rows(const Data& output);

// The rows of the sparse matrix in `table` that are not dropped; null for all.
RowList kept_rows_in(const files::Table& table);

// That of the cells, or else the one that they were saved with.
trivet_role role_in(const files::Table& table);

// The rows that the leaves of a tree in `table` stand for.
Rows leaves_in(const files::Table& table);

// The nodes of the sparse matrix in `table`, if it names them.
std::optional<Rows> nodes_in(const files::Table& table);

}  // namespace trivet::core
