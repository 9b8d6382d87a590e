// What an algorithm takes and gives. abi.h explains each field; an empty text stands for NULL.
#pragma once

#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "trivet/scalar.hpp"

namespace trivet {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

struct Input {
  std::string name;
  std::string help;
  trivet_form form = TRIVET_FORM_POINTS;
  std::uint32_t flags = 0;
  std::string instead_of;
  std::string rows_of;
  std::string columns_of;
  std::string table_when;
  std::uint32_t kinds = 0;
};

struct Parameter {
  std::string name;
  std::string help;
  trivet_type type = TRIVET_INTEGER;
  std::uint32_t flags = 0;
  double least = -kInfinity;
  double most = kInfinity;
  std::vector<std::string> choices;
  std::optional<Scalar> fallback;
};

struct Output {
  std::string name;
  std::string help;
  trivet_role role = TRIVET_ROLE_NONE;
  std::string rows_of;
  std::string refers_to;
  double tolerance = 0;
};

struct Figure {
  std::string name;
  std::string help;
  double tolerance = 0;
};

struct Declaration {
  std::string name;
  std::string help;
  std::vector<Input> inputs;
  std::vector<Parameter> parameters;
  std::vector<Output> outputs;
  std::vector<Figure> figures;
  bool distributed = false;
};

}  // namespace trivet
