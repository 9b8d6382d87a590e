// Takes Arrow data as the columns of a frame. Numbers are shared where they lie in one piece, with no nulls
// and in a type that the host has; else they are copied once. Text stays where it is.
#pragma once

#include "core/data/arrow/c_data.hpp"
#include "core/data/frame.hpp"

namespace trivet::arrow {

// Structs, which is what a table's rows are, give their fields as columns; any other type is a lone column.
// These take over the arrays. They throw `BadInput` with the producer's message if the stream fails.
files::Frame import_stream(ArrowArrayStream& stream);
files::Frame import_array(const ArrowSchema& schema, ArrowArray& array);

}  // namespace trivet::arrow
