// Lays values out as the columns of a file, by their roles.
#pragma once

#include "core/binding/workspace.hpp"
#include "core/formats/write.hpp"

namespace trivet::core {

// Distances or a sparse matrix, in which a dropped row is a dropped column too. Text shows distances square.
Value with_dropped_rows(const Data& data, bool as_text, const files::Control& control);

// The blocks borrow the workspace's tables.
std::vector<files::Block> lay_out(const OutputPlan& output, files::Format format, const Workspace& workspace);

}  // namespace trivet::core
