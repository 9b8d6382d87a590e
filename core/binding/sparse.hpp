// Binds a sparse matrix, which may be given as one, as a square table, or for a graph as a list of edges.
#pragma once

#include "core/binding/binding.hpp"

namespace trivet::core {

// The columns that the options leave.
std::vector<Index> given_columns(const Source& source);

// The first of the columns whose name has one of these words.
std::optional<Index> column_called(const files::Table& table, const std::vector<Index>& columns,
                                   std::initializer_list<std::string_view> words);

// Sets the binding's value, and its rows if they are an edge list's nodes. Only a graph takes one: in any
// other matrix, a repeated or a missing row would mean something else.
void bind_sparse(Binding& binding, const Argument& argument, const Source& source,
                 const files::Control& control);

// Throws BadInput unless a matrix from a program's memory keeps what TRIVET_SPARSE promises to plugins.
void check_sparse(const Value& matrix, const std::string& name, const files::Control& control);

}  // namespace trivet::core
