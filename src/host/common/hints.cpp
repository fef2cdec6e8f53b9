#include "host/common/hints.hpp"

#include "base/interface.hpp"
#include "host/common/errors.hpp"

namespace sidewire {
namespace {

constexpr std::size_t index_of(std::string_view key) {
    std::size_t index = 0;
    while (window_hints.at(index).key != key) ++index;
    return index;
}

constexpr std::size_t noncontig = index_of("alloc_shared_noncontig");
constexpr std::size_t alignment = index_of("mpi_minimum_memory_alignment");
constexpr std::size_t version_hint = index_of("sidewire_version");

std::string value_of(MPI_Info info, std::size_t hint) { return info_value(info, window_hints[hint].key); }

}  // namespace

std::string info_value(MPI_Info info, const char* key) {
    if (info == MPI_INFO_NULL) return {};
    std::array<char, MPI_MAX_INFO_VAL + 1> value{};
    int found = 0;
    check_host(PMPI_Info_get(info, key, MPI_MAX_INFO_VAL, value.data(), &found));
    return found != 0 ? normalised(value.data()) : std::string();
}

void apply_hints(MPI_Info info, WindowSpec& spec) {
    spec.contiguous = !parse_flag(value_of(info, noncontig)).value_or(false);
    // A value that is no number becomes 0, which the window refuses on all ranks together.
    if (const std::string asked = value_of(info, alignment); !asked.empty())
        spec.alignment = parse_size(asked).value_or(0);
}

void change_hints(MPI_Info info, HintValues& values) {
    for (std::size_t hint = 0; hint < window_hints.size(); ++hint) {
        std::string value = window_hints[hint].changeable ? value_of(info, hint) : "";
        if (!value.empty()) values[hint] = std::move(value);
    }
}

HintValues hints_in_use(MPI_Info info, const Window& window) {
    HintValues values;
    for (std::size_t hint = 0; hint < window_hints.size(); ++hint) values[hint] = window_hints[hint].fallback;
    change_hints(info, values);
    values[version_hint] = version();

    const WindowSpec& spec = window.spec();
    values[noncontig] = spec.contiguous ? "false" : "true";
    if (spec.flavour == Flavour::allocate || spec.flavour == Flavour::shared) {
        // A part of a contiguous window is aligned only as far as the parts before it allow.
        const Bytes bits =
            std::max<Bytes>(spec.alignment, cache_line) | reinterpret_cast<Bytes>(window.base());
        values[alignment] = std::to_string(bits & -bits);
    }
    return values;
}

}  // namespace sidewire
