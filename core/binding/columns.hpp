// Decides which of a table's columns a step computes with.
#pragma once

#include "core/binding/source.hpp"

namespace trivet::core {

struct LeftOut {
  Index column = 0;
  const char* reason = "";
};

struct ColumnChoice {
  std::vector<Index> used;
  std::vector<LeftOut> left_out;
};

// By the source's options and the rules for that form.
ColumnChoice choose_columns(const Source& source, trivet_form form);

// Throws BadInput if it would be a guess that the chosen columns are all features.
void refuse_doubtful_columns(const Source& source, const ColumnChoice& choice, const Plan& plan);

// The counterparts of the `leader`'s columns `used`: by name if both have a header, else by position.
ColumnChoice match_columns(const Source& source, trivet_form form, const Data& leader,
                           const std::vector<Index>& used);

}  // namespace trivet::core
