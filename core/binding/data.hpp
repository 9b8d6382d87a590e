// A value in a run, with where its rows came from.
#pragma once

#include "core/data/table.hpp"

namespace trivet::core {

using RowList = std::shared_ptr<const std::vector<Index>>;

// What rows are counted in: an input, or an output that follows no input's rows.
struct Origin {
  std::string name;
  Index rows = 0;
  std::shared_ptr<const files::Table> table;  // null unless it has a row for each row
  std::optional<Index> id;                    // the column of `table` that names the rows
  bool records = false;                       // each row of `table` describes a thing, unlike distances
  bool nodes = false;     // the rows are a graph's nodes, which no file lists, so results show their ids
  bool hides_id = false;  // the user has excluded that column, so results do not show it beside row numbers

  [[nodiscard]] bool shows_id() const { return id && !hides_id; }
};

// Some of an origin's rows. Plugins count these from 0; users count the origin's.
struct Rows {
  std::shared_ptr<const Origin> origin;
  RowList kept;  // ascending; null for all

  [[nodiscard]] Index size() const { return kept ? std::ssize(*kept) : origin->rows; }
  Index operator[](Index position) const { return kept ? (*kept)[position] : position; }
  // For each row of the origin its position among these, or -1. Null if all are kept.
  [[nodiscard]] RowList positions() const;
  // Such as "penguins.csv:5".
  [[nodiscard]] std::string locate(Index position) const;
};

Rows all_rows_of(Origin origin);

// The `count` nodes that have these ids.
Rows rows_of_nodes(const std::string& name, TableColumn ids, Index count);

// Some columns of a table.
struct ColumnSet {
  Index width = 0;  // of the table
  std::vector<Index> used;
};

// The rows that an output of TRIVET_ROLE_CENTERS chose.
struct Centers {
  std::vector<Index> rows;   // of the origin
  std::vector<Index> sizes;  // empty if the step gave no clusters
  ColumnSet columns;         // that the step computed with; none if it had only distances
};

// An input or an output. Copies share their cells.
struct Data {
  std::string name;                           // "penguins" or "groups.labels"
  std::shared_ptr<const files::Table> table;  // every value is held as a table's cells
  Rows rows;
  // Row numbers, centers and a condensed tree already count the origin's rows; a tree's leaves and a graph's
  // columns count the kept ones. Row numbers may have several, one for each int64 column.
  std::vector<Rows> refers_to;
  std::optional<Centers> centers;  // the value is then those rows' computed columns, or else their numbers

  [[nodiscard]] const Value& value() const { return table->cells; }
};

// Gives a value in memory the face of a table that was read.
std::shared_ptr<files::Table> table_of_value(const std::string& name, Value value);

}  // namespace trivet::core
