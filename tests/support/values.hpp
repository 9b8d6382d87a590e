// Makes plugins' inputs from plain vectors, and reads their outputs back.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "core/plugin/invocation.hpp"

namespace trivet::tests {

using core::Outcome;
using core::Request;
using core::Value;

// `cells` holds row after row.
template <Cell T = double>
Value matrix(Index columns, const std::vector<T>& cells) {
  Value value = Value::matrix(kDtype<T>, std::ssize(cells) / columns, columns);
  std::ranges::copy(cells, value.cells<T>().begin());
  return value;
}

template <Cell T = double>
Value column(const std::vector<T>& cells) {
  Value value = matrix(1, cells);
  value.kind = TRIVET_VECTOR;
  return value;
}

// Tables of one column, as an input of TRIVET_FORM_LABELS takes them. NaN and the empty text are gaps.
Value number_labels(const std::vector<double>& numbers);
Value text_labels(const std::vector<std::string>& texts);

// The cells of an array or a table, row after row.
template <class T = double>
std::vector<T> cells(const Value& value) {
  std::vector<T> result;
  result.reserve(value.rows * value.columns);
  for (Index i = 0; i < value.rows * value.columns; ++i)
    result.push_back(static_cast<T>(value(i / value.columns, i % value.columns)));
  return result;
}

// The cells of a text column; a gap is the empty text.
std::vector<std::string> texts(const Value& table, Index column = 0);

const Scalar& figure(const Outcome& outcome, const std::string& name);
// An integer or real figure.
double number(const Outcome& outcome, const std::string& name);

}  // namespace trivet::tests
