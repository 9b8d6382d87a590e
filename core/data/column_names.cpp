#include "core/data/column_names.hpp"

#include <algorithm>
#include <cctype>

#include "core/base/text.hpp"

namespace trivet::files {
namespace {

// In these lists, a blank stands on either side of each word.
constexpr std::string_view kIds = " id identifier uuid guid rownames rowname rowid ssn isbn sku mrn ";
constexpr std::string_view kCounters = " index idx row no nr number key ";
// Row names made into a column by pandas, polars, R or Trivet. Once rows are filtered, they no longer count.
constexpr std::string_view kFormerIndices = " index idx level_0 row.names row_name ";
// Things that are numbered to tell them apart, and seldom counted under the name "... number".
constexpr std::string_view kNumbered =
    " acc account acct application article badge booking card case catalog claim client contract cust "
    "customer"
    " doc document emp employee entry file invoice item licence license line loan member order part "
    "participant"
    " passport patient person phone policy product receipt record ref reference reg registration respondent "
    "roll"
    " row sample seq sequence serial specimen student subject supplier ticket tracking transaction txn user"
    " vendor ";
constexpr std::string_view kMeasured =
    " atomic avogadro biot cetane chromosome condition coordination copy froude grashof iodine knudsen mach "
    "mass"
    " neutron nusselt octane oxidation peclet prandtl proton quantum rayleigh reproduction reynolds strouhal"
    " sunspot wave weber ";
// Any noun may stand before "id", but few words end in it. These also end compounds, as in "citricacid".
constexpr std::string_view kEndingsOfWords =
    " acid aphid capsid chlorid covid fluid humid hybrid lipid liquid medicaid morbid nitrid oid orchid oxid"
    " paid plasmid pyramid rapid rigid solid squid sulfid turbid valid ";
constexpr std::string_view kWordsInId =
    " afraid aid amid arid avid bid candid david did grid kid laid lid madrid maid maxbid mid minbid raid rid"
    " said skid stupid timid vivid ";
constexpr std::string_view kIdsInOid =
    " autoid cargoid comboid geoid memoid oid photoid promoid repoid studioid todoid videoid ";

bool lists(std::string_view list, std::string_view word) {
  if (word.empty()) return false;
  for (std::size_t at = list.find(word); at != std::string_view::npos; at = list.find(word, at + 1)) {
    if (list[at - 1] == ' ' && list[at + word.size()] == ' ') return true;
  }
  return false;
}

bool is_noun_and_id(std::string_view word) {
  if (!word.ends_with("id") || lists(kWordsInId, word)) return false;
  if (lists(kIdsInOid, word)) return true;
  for (; !word.empty(); word.remove_prefix(1)) {
    if (lists(kEndingsOfWords, word)) return false;
  }
  return true;
}

// Of a name that ends like "cust_no" or "custno".
IdName numbered_name(const std::vector<std::string>& words) {
  const std::string_view last = words.back();
  for (const std::string_view ending : {"no", "nr", "nbr", "num", "number", "key", "code"}) {
    if (!last.ends_with(ending)) continue;
    const bool apart = last == ending && words.size() > 1;
    const std::string_view noun =
        apart ? words[words.size() - 2] : last.substr(0, last.size() - ending.size());
    if (lists(kNumbered, noun)) return IdName::kIfDistinct;
    if (lists(kMeasured, noun)) return IdName::kNo;
    // "Number" also means "how many", but its shorter forms do not.
    if (apart) return ending.starts_with("num") || ending == "code" ? IdName::kIfSerial : IdName::kIfDistinct;
  }
  return lists(kCounters, last) ? IdName::kIfCounting : IdName::kNo;
}

}  // namespace

std::vector<std::string> words_of(std::string_view name) {
  std::vector<std::string> words;
  unsigned char previous = ' ';
  for (const unsigned char c : name) {
    const auto in_word = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter >= 0x80; };
    if (in_word(c) && (!in_word(previous) || (std::isupper(c) != 0 && std::islower(previous) != 0)))
      words.emplace_back();
    if (in_word(c)) words.back() += static_cast<char>(std::tolower(c));
    previous = c;
  }
  return words;
}

IdName id_name(std::string_view name) {
  // An index that pandas has read and saved again, or handed to Arrow; and row names that readr has read.
  const std::string small = lowercase(name);
  if ((small + ".").starts_with("unnamed: 0.") || name.starts_with("__index_level_") || name == "...1")
    return IdName::kAlways;
  if (lists(kFormerIndices, small)) return IdName::kIfDistinct;
  const auto words = words_of(name);
  if (words.empty()) return name == "#" || name.empty() ? IdName::kIfCounting : IdName::kNo;
  if (lists(kIds, words.front()) || lists(kIds, words.back()) || is_noun_and_id(words.back()))
    return IdName::kIfDistinct;
  return numbered_name(words);
}

std::string_view coordinate_named(std::string_view name) {
  const std::string small = lowercase(name);
  return lists(" lat latitude ", small)             ? "latitude"
         : lists(" lon lng long longitude ", small) ? "longitude"
                                                    : "";
}

}  // namespace trivet::files
