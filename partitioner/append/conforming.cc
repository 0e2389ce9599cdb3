#include "graphfeed/partitioner/append/conforming.h"

#include <cmath>
#include <cstring>
#include <map>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/narrowing.h"
#include "graphfeed/partitioner/quantize/codes.h"
#include "graphfeed/partitioner/time_rows.h"

namespace graphfeed {
namespace {

// Converts each number with `store`, which returns whether the value is preserved.
template <typename Store>
Rows convert_exactly(const Rows& given, DType dtype, const std::string& what, Store store,
                     const std::string& advice = "") {
  const auto from = [&]<typename Wide>(Wide) {
    const Rows wide = cast(given, std::is_integral_v<Wide> ? DType::kInt64 : DType::kFloat64);
    const uint64_t width = wide.row_bytes() / sizeof(Wide);
    return convert(wide, dtype, wide.row_shape(),
                   [=](const std::byte* in, uint64_t first, uint64_t count, std::byte* out) {
                     const auto* values = reinterpret_cast<const Wide*>(in);
                     for (uint64_t i = 0; i < count * width; ++i) {
                       if (store(values[i], out + i * size_of(dtype))) continue;
                       refuse("{} is stored as {}, which cannot hold the {} at {}{}", what,
                              name_of(dtype), values[i], wide.where(first + i / width), advice);
                     }
                   });
  };
  if (is_float(given.dtype)) return from(double{});
  return given.dtype == DType::kUInt64 ? from(uint64_t{}) : from(int64_t{});
}

template <typename Float>
constexpr auto kStoreFloat = [](auto value, std::byte* out) {
  const auto stored = static_cast<Float>(value);
  std::memcpy(out, &stored, sizeof(stored));
  return static_cast<long double>(stored) == static_cast<long double>(value) || std::isnan(stored);
};

Rows to_integers(const Rows& given, DType dtype, const std::string& what) {
  const int bits = dtype == DType::kBool ? 1 : 8 * static_cast<int>(size_of(dtype));
  const bool is_signed = kind_of(dtype) == DTypeKind::kSigned;
  const long double end = std::ldexp(1.0L, bits - is_signed);
  const long double lowest = is_signed ? -end : 0;
  return convert_exactly(given, dtype, what, [=]<typename Wide>(Wide value, std::byte* out) {
    // From here up, a float may have been rounded as it was read.
    constexpr double kInexact = 0x1p53;
    if constexpr (std::is_floating_point_v<Wide>) {
      if (value != std::trunc(value) || std::abs(value) >= kInexact) return false;
    }
    const auto whole = static_cast<int64_t>(value);
    std::memcpy(out, &whole, size_of(dtype));
    return lowest <= static_cast<long double>(value) && static_cast<long double>(value) < end;
  });
}

Rows to_floats(const Rows& given, DType dtype, const std::string& what) {
  const std::string advice = "; to have it rounded, give store_as or --store-as for the feature";
  return dtype == DType::kFloat32 ? convert_exactly(given, dtype, what, kStoreFloat<float>, advice)
                                  : convert_exactly(given, dtype, what, kStoreFloat<double>);
}

bool has_shape_of(const Rows& rows, const FeatureSchema& stored) {
  return rows.row_shape() == stored.row_shape ||
         (rows.row_bytes() == size_of(rows.dtype) && stored.row_bytes() == size_of(stored.dtype));
}

std::string describe_rows(DType dtype, const std::vector<int64_t>& row_shape) {
  return std::format("{} rows of shape {}", name_of(dtype), format_shape(row_shape));
}

}  // namespace

std::string stored_form(const FeatureSchema& feature) {
  return feature.quantization ? std::format("{}bit", feature.quantization->bits)
                              : std::string(name_of(feature.dtype));
}

bool Conformer::is_of_kind(const FeatureInput& given, const FeatureSchema& stored) {
  return given.categories.empty() == stored.categories.empty() &&
         given.time_unit.has_value() == stored.time_unit.has_value() &&
         has_shape_of(given.rows, stored) &&
         (is_float(stored.dtype) || !is_float(given.rows.dtype));
}

std::vector<size_t> Conformer::match(const std::vector<FeatureSchema>& given,
                                     const std::vector<FeatureSchema>& stored,
                                     const std::string& noun) {
  std::vector<std::string> names;
  names.reserve(stored.size());
  for (const FeatureSchema& feature : stored) names.push_back(quote(feature.name));
  for (const FeatureSchema& feature : given) {
    if (std::ranges::count(stored, feature.name, &FeatureSchema::name) > 0) continue;
    refuse(
        "the new {}s have a feature {}, which the stored ones lack (they have: {}); rename it or "
        "leave it out, as --features and --columns can, or first add it to the stored ones with "
        "`graphfeed add-feature`",
        noun, quote(feature.name), join(names));
  }
  std::vector<size_t> positions;
  for (const FeatureSchema& feature : stored) {
    const auto found = std::ranges::find(given, feature.name, &FeatureSchema::name);
    if (found == given.end()) {
      refuse(
          "the new {}s lack the feature {}; give them every feature that the stored ones have ({})",
          noun, quote(feature.name), join(names));
    }
    positions.push_back(found - given.begin());
  }
  return positions;
}

// New categories take the next codes.
Rows Conformer::recode(const FeatureInput& given, FeatureSchema& stored,
                       const std::string& what) const {
  if (given.is_blank)
    return map_integers(counting_from(0, given.rows.count()), [](int64_t) { return -1; });
  if (given.categories.empty()) {
    if (changes_.from_files || !is_integer(given.rows.dtype)) {
      refuse("{} is stored as text, and is given as {}; {}", what, name_of(given.rows.dtype),
             changes_.from_files
                 ? std::format(
                       "if those values are meant as text, name the column {}:text in --columns",
                       stored.name)
                 : "give the codes of its categories");
    }
    const auto codes = workspace_.load<uint64_t>(cast(given.rows, DType::kInt64), what);
    const auto wrong = std::ranges::find_if(
        codes, [&](uint64_t code) { return code + 1 > stored.categories.size(); });
    if (wrong == codes.end()) return given.rows;
    refuse("{}: {} at {} is not the code of a category (valid: 0 to {}, or -1 for none)", what,
           static_cast<int64_t>(*wrong), given.rows.where(wrong - codes.begin()),
           stored.categories.size() - 1);
  }
  std::map<std::string, int64_t> code_of;
  for (const std::string& text : stored.categories) code_of.emplace(text, code_of.size());
  std::vector<int64_t> codes;
  for (const std::string& text : given.categories) {
    const auto [entry, is_new] = code_of.emplace(text, stored.categories.size());
    if (is_new) stored.categories.push_back(text);
    codes.push_back(entry->second);
  }
  return map_integers(given.rows, [codes](int64_t code) { return code < 0 ? code : codes[code]; });
}

// Reuses the stored quantisation table, since the stored rows depend on it.
Rows Conformer::quantize(const Rows& given, const FeatureSchema& stored,
                         const std::string& what) const {
  const Quantization& table = *stored.quantization;
  const Rows values = given.dtype == DType::kFloat32 ? given : narrow(given, DType::kFloat32, what);
  uint64_t clipped = 0;
  for_each_block(values, [&](uint64_t first, const Array& block) {
    const auto numbers = block.values<float>();
    for (uint64_t i = 0, column = 0; i < numbers.size();
         ++i, column = (column + 1) % table.width()) {
      if (!std::isfinite(numbers[i])) {
        refuse("{}: {} at {} cannot be stored in {} bits", what, numbers[i],
               values.where(first + i / table.width()), table.bits);
      }
      // A value within one quantisation step of the range is no further off than any other.
      const float step = table.steps()[column];
      const bool is_constant = table.lowest()[column] == table.highest()[column];
      clipped += std::max(table.lowest()[column] - numbers[i],
                          numbers[i] - table.highest()[column]) > (is_constant ? 0 : step);
    }
  });
  if (clipped > 0) {
    workspace_.warn(std::format(
        "{}: {} of the new values lie beyond the range that its {} bits were fitted to, and become "
        "the nearest end of it; to fit them anew, replace the whole feature",
        what, clipped, table.bits));
  }
  return encode_rows(values, table);
}

Rows Conformer::conform(const FeatureInput& given, FeatureSchema& stored,
                        const std::string& noun) const {
  const std::string what = noun + " feature " + quote(stored.name);
  const auto asked = changes_.store_as.find(stored.name);
  const bool is_asked = asked != changes_.store_as.end();
  if (is_asked && asked->second != stored_form(stored)) {
    refuse("{} is stored as {}, so some of its rows cannot be {}; replace the whole feature", what,
           stored_form(stored), quote(asked->second));
  }
  if (given.rows.count() == 0) return {};
  const bool is_text = !given.categories.empty();
  if (is_text && stored.categories.empty()) {
    refuse("{} is stored as {}, and is given as text, such as {}", what, name_of(stored.dtype),
           quote(given.categories.back()));
  }
  Rows rows = stored.categories.empty() ? given.rows : recode(given, stored, what);
  if (given.time_unit && stored.time_unit &&
      (given.time_unit != stored.time_unit || is_float(rows.dtype) != is_float(stored.dtype))) {
    rows = is_float(stored.dtype) ? to_fractions(rows, *given.time_unit, *stored.time_unit)
                                  : change_unit(rows, *given.time_unit, *stored.time_unit);
  } else if (!given.time_unit && stored.time_unit) {
    refuse(
        "{} has times in {}, and from {} on it is given plain numbers; give their unit with "
        "--time-unit NAME:UNIT or time_unit=, or give datetime64",
        what, name_of(*stored.time_unit), rows.where(0));
  } else if (given.time_unit && !stored.time_unit) {
    workspace_.warn(
        std::format("{} is stored as plain numbers, and its new rows are times in {}; they are "
                    "stored unconverted, so the stored numbers must be in that unit too",
                    what, name_of(*given.time_unit)));
  }
  if (given.quantized)
    rows = decode_rows(rows, *given.quantized->quantization, given.quantized->row_shape);

  const bool kind_fits = is_float(rows.dtype) == is_float(stored.dtype) || changes_.from_files;
  if (!kind_fits || !has_shape_of(rows, stored)) {
    refuse("{} has {}, and from {} on it is given {}", what,
           describe_rows(stored.dtype, stored.row_shape), rows.where(0),
           describe_rows(rows.dtype, rows.row_shape()));
  }
  if (stored.quantization) return quantize(rows, stored, what);
  if (rows.dtype == stored.dtype) return rows;
  if (!is_float(stored.dtype))
    return to_integers(given.as_written.value_or(rows), stored.dtype, what);
  if (stored.dtype == DType::kFloat64 && given.as_written) return *given.as_written;
  const bool rounds =
      size_of(stored.dtype) < sizeof(float) || (is_asked && stored.dtype != DType::kFloat64);
  return rounds ? narrow(rows, stored.dtype, what) : to_floats(rows, stored.dtype, what);
}

}  // namespace graphfeed
