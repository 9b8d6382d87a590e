// A parameter's value or a figure.
#pragma once

#include <string>
#include <variant>

#include "trivet/error.hpp"

namespace trivet {

using Scalar = std::variant<Index, double, bool, std::string>;

// The result borrows the text of `scalar`.
template <Lazy = 0>
trivet_scalar to_abi(const Scalar& scalar) {
  constexpr std::size_t kSize = sizeof(trivet_scalar);
  if (const auto* n = std::get_if<Index>(&scalar))
    return {.size = kSize, .type = TRIVET_INTEGER, .integer = *n};
  if (const auto* x = std::get_if<double>(&scalar)) return {.size = kSize, .type = TRIVET_REAL, .real = *x};
  if (const auto* b = std::get_if<bool>(&scalar))
    return {.size = kSize, .type = TRIVET_BOOLEAN, .integer = *b ? 1 : 0};
  return {.size = kSize, .type = TRIVET_TEXT, .text = std::get<std::string>(scalar).c_str()};
}

template <Lazy = 0>
Scalar from_abi(const trivet_scalar& scalar) {
  if (scalar.type == TRIVET_INTEGER) return scalar.integer;
  if (scalar.type == TRIVET_REAL) return scalar.real;
  if (scalar.type == TRIVET_BOOLEAN) return scalar.integer != 0;
  return std::string(scalar.text != nullptr ? scalar.text : "");
}

}  // namespace trivet
