// The records are those of PKWARE's APPNOTE, section 4.3. An archive is read from its central directory.
// libdeflate unpacks and checks the members. The records are not left to minizip: it reads memory only
// through callbacks that are nearly as long as this reading, and it seeks back as it writes, which a pipe
// does not allow.
#include "core/formats/io/zip.hpp"

#include <fmt/core.h>
#include <libdeflate.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "core/base/text.hpp"
#include "core/base/wording.hpp"

namespace trivet::files {
namespace {

constexpr std::string_view kDirectoryEntry = "PK\x01\x02";
constexpr std::string_view kEnd = "PK\x05\x06";
constexpr std::string_view kZip64End = "PK\x06\x06";
constexpr std::string_view kZip64Locator = "PK\x06\x07";
constexpr std::size_t kEndBytes = 22;
constexpr std::size_t kLocatorBytes = 20;
constexpr std::size_t kLocalNameLengthAt = 26;
constexpr std::uint64_t kZip64Tag = 1;
constexpr std::uint64_t kInZip64 = 0xffffffff;  // in place of a number that stands in the zip64 field
constexpr std::uint64_t kStored = 0;
constexpr std::uint64_t kDeflated = 8;
constexpr std::uint64_t kBestDeflateRatio = 1032;  // 258 bytes for two bits

[[noreturn]] void refuse_damaged(const Contents& archive) {
  core::refuse(archive.name, "the zip archive is damaged or cut short.");
}

// Takes little-endian fields off a part of the archive.
class Fields {
 public:
  Fields(const Contents& archive, std::string_view bytes) : archive_(archive), bytes_(bytes) {}
  Fields(const Contents& archive, std::uint64_t offset, std::string_view signature)
      : Fields(archive, archive.bytes.view()) {
    take(offset);
    expect(signature);
  }

  [[nodiscard]] bool done() const { return bytes_.empty(); }

  std::string_view take(std::uint64_t count) {
    if (count > bytes_.size()) refuse_damaged(archive_);
    const std::string_view taken = bytes_.substr(0, count);
    bytes_.remove_prefix(count);
    return taken;
  }

  std::uint64_t number(std::size_t width) {
    std::uint64_t value = 0;
    std::memcpy(&value, take(width).data(), width);
    return value;
  }

  void expect(std::string_view signature) {
    if (take(signature.size()) != signature) refuse_damaged(archive_);
  }

 private:
  const Contents& archive_;
  std::string_view bytes_;
};

struct Directory {
  std::uint64_t members = 0;
  std::uint64_t offset = 0;
};

Directory find_directory(const Contents& archive) {
  constexpr std::size_t kLongestEnd = kEndBytes + 0xffff;  // with its comment
  const std::string_view bytes = archive.bytes.view();
  const std::size_t tail = bytes.size() - std::min(bytes.size(), kLongestEnd);
  const std::size_t found = bytes.substr(tail).rfind(kEnd);
  if (found == std::string_view::npos) refuse_damaged(archive);
  const std::size_t at = tail + found;
  if (bytes.size() - at < kEndBytes) refuse_damaged(archive);
  const bool zip64 = at >= kLocatorBytes && bytes.substr(at - kLocatorBytes).starts_with(kZip64Locator);
  if (!zip64) {
    Fields end(archive, at, kEnd);
    end.take(6);  // disks
    const std::uint64_t members = end.number(2);
    end.take(4);  // the directory's size
    return {members, end.number(4)};
  }
  Fields locator(archive, at - kLocatorBytes, kZip64Locator);
  locator.take(4);  // its disk
  Fields end(archive, locator.number(8), kZip64End);
  end.take(28);  // its size, versions and disks
  const std::uint64_t members = end.number(8);
  end.take(8);  // the directory's size
  return {members, end.number(8)};
}

// The zip64 field holds, in order, those of `numbers` that did not fit.
void widen(const Contents& archive, std::string_view extras, std::initializer_list<std::uint64_t*> numbers) {
  for (Fields fields(archive, extras); !fields.done();) {
    const std::uint64_t tag = fields.number(2);
    Fields field(archive, fields.take(fields.number(2)));
    for (std::uint64_t* number : numbers) {
      if (tag == kZip64Tag && *number == kInZip64) *number = field.number(8);
    }
  }
}

ZipMember next_member(const Contents& archive, Fields& directory) {
  directory.expect(kDirectoryEntry);
  directory.take(4);  // versions
  const bool encrypted = (directory.number(2) & 1) != 0;
  const std::uint64_t method = directory.number(2);
  directory.take(4);  // time and date
  const auto checksum = static_cast<std::uint32_t>(directory.number(4));
  std::uint64_t packed_size = directory.number(4);
  std::uint64_t size = directory.number(4);
  const std::uint64_t name_length = directory.number(2);
  const std::uint64_t extras_length = directory.number(2);
  const std::uint64_t comment_length = directory.number(2);
  directory.take(8);  // its disk and attributes
  std::uint64_t offset = directory.number(4);
  const std::string_view name = directory.take(name_length);
  widen(archive, directory.take(extras_length), {&size, &packed_size, &offset});
  directory.take(comment_length);
  if (encrypted || (method != kStored && method != kDeflated)) {
    core::refuse(
        archive.name,
        fmt::format("{} is encrypted, or packed otherwise than by deflate. Save it again.", excerpt(name)));
  }

  Fields local(archive, offset, kZipMagic);
  local.take(kLocalNameLengthAt - kZipMagic.size());
  const std::uint64_t local_name_length = local.number(2);
  local.take(local_name_length + local.number(2));
  const std::string_view packed = local.take(packed_size);
  if (method == kStored ? size != packed_size : size > packed_size * kBestDeflateRatio)
    refuse_damaged(archive);
  return {name, packed, static_cast<Index>(size), checksum, method == kDeflated};
}

struct Field {
  std::uint64_t number;
  std::size_t width;
};

std::string record(std::string_view signature, std::initializer_list<Field> fields) {
  std::string bytes(signature);
  for (const Field& field : fields) bytes.append(reinterpret_cast<const char*>(&field.number), field.width);
  return bytes;
}

constexpr Field kZip64Version{45, 2};

}  // namespace

std::string_view first_zip_name(std::string_view bytes) {
  constexpr std::size_t kNameAt = kLocalNameLengthAt + 4;
  if (!bytes.starts_with(kZipMagic) || bytes.size() < kNameAt) return {};
  return bytes.substr(kNameAt, static_cast<unsigned char>(bytes[kLocalNameLengthAt]));
}

std::vector<ZipMember> zip_members(const Contents& archive) {
  const auto [count, offset] = find_directory(archive);
  Fields directory(archive, offset, "");
  std::vector<ZipMember> members;
  while (members.size() < count) members.push_back(next_member(archive, directory));
  // Members that share bytes are how a small archive claims to hold much.
  std::ranges::sort(members, {}, [](const ZipMember& member) { return member.packed.begin(); });
  const auto overlap = [](const ZipMember& a, const ZipMember& b) {
    return a.packed.end() > b.packed.begin();
  };
  if (std::ranges::adjacent_find(members, overlap) != members.end()) refuse_damaged(archive);
  return members;
}

std::string_view unzip(const Contents& archive, const ZipMember& member, Buffer& room,
                       const Control& control) {
  std::string_view bytes = member.packed;
  bool whole = true;
  if (member.deflated) {
    room.resize(member.size, archive.name, control);
    const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> inflater(
        libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
    if (!inflater) throw std::bad_alloc();
    whole = libdeflate_deflate_decompress(inflater.get(), bytes.data(), bytes.size(), room.data(),
                                          room.size(), nullptr) == LIBDEFLATE_SUCCESS;
    bytes = room.view();
  }
  if (!whole || libdeflate_crc32(0, bytes.data(), bytes.size()) != member.checksum)
    core::refuse(archive.name, fmt::format("{} in the archive is damaged.", excerpt(member.name)));
  return bytes;
}

void ZipWriter::add(std::string_view name, std::string_view head, std::string_view body) {
  constexpr Field kFirstOfJanuary1980{0x21 << 16,
                                      4};  // as NumPy has it, so that equal results are equal files
  const std::uint64_t size = head.size() + body.size();
  std::uint32_t checksum = libdeflate_crc32(0, head.data(), head.size());
  if (!body.empty()) checksum = libdeflate_crc32(checksum, body.data(), body.size());
  // From the version that it needs to the length of its name, both records say the same.
  const std::string facts = record("", {kZip64Version,
                                        {0, 2},
                                        {kStored, 2},
                                        kFirstOfJanuary1980,
                                        {checksum, 4},
                                        {kInZip64, 4},
                                        {kInZip64, 4},
                                        {name.size(), 2}});
  const std::string sizes = record("", {{kZip64Tag, 2}, {16, 2}, {size, 8}, {size, 8}});
  const std::string place = record("", {{kZip64Tag, 2}, {24, 2}, {size, 8}, {size, 8}, {written_, 8}});
  directory_ += record(kDirectoryEntry, {kZip64Version}) + facts;
  directory_ += record("", {{place.size(), 2}, {0, 2}, {0, 8}, {kInZip64, 4}}).append(name) + place;
  ++members_;
  write(std::string(kZipMagic) + facts + record("", {{sizes.size(), 2}}).append(name) + sizes);
  write(head);
  write(body);
}

void ZipWriter::finish() {
  constexpr Field kRestOfZip64End{44, 8};
  const std::uint64_t offset = written_;
  write(directory_);
  const std::uint64_t end = written_;
  write(record(kZip64End, {kRestOfZip64End,
                           kZip64Version,
                           kZip64Version,
                           {0, 8},
                           {members_, 8},
                           {members_, 8},
                           {directory_.size(), 8},
                           {offset, 8}}));
  write(record(kZip64Locator, {{0, 4}, {end, 8}, {1, 4}}));
  write(record(kEnd, {{0, 4},
                      {members_, 2},
                      {members_, 2},
                      {directory_.size(), 4},
                      {std::min(offset, kInZip64), 4},
                      {0, 2}}));
}

void ZipWriter::write(std::string_view bytes) {
  constexpr std::size_t kStepBytes = 4 << 20;
  for (std::size_t at = 0; at < bytes.size(); at += kStepBytes) sink_(bytes.substr(at, kStepBytes));
  written_ += bytes.size();
}

}  // namespace trivet::files
