#pragma once

#include <array>
#include <cstring>
#include <string_view>
#include <vector>

#include "datatype/form.hpp"

namespace sidewire {

// One loop of a movement, with the stride of each side.
struct Steps {
    Count count;
    Bytes to;
    Bytes from;
};

// Block i lies at to[i] and from[i], and holds starts[i + 1] - starts[i] bytes.
struct BlockList {
    const std::int32_t* to;
    const std::int32_t* from;
    const std::int32_t* starts;
    Count count;
    const BlockTraits* traits;  // of `to`, unless that is packed

    BlockList slice(Count first, Count n) const {
        return {to + first, from + first, starts + first, n, traits};
    }
    Bytes length(Count i) const { return starts[i + 1] - starts[i]; }
    bool to_packed() const { return to == starts; }
    bool from_packed() const { return from == starts; }
    // The bytes from the first block to the end of the last, on the side that is not packed.
    Bytes first_byte() const { return (to_packed() ? from : to)[0]; }
    Bytes end_byte() const { return (to_packed() ? from : to)[count - 1] + length(count - 1); }
};

// Which of 64 bytes take part on each side. The nth marked byte of one goes to the nth of the other.
struct Stencil {
    static constexpr Bytes width = 64;
    std::uint64_t to;
    std::uint64_t from;
};

// The inner loops of one operation on one element. Lengths are whole elements. Only the scaled
// operations read `scale`.
struct Kernels {
    Bytes unit;  // bytes that must stay together; under a mask they lie at multiples of it
    bool reads_target;
    void (*run)(std::byte* to, const std::byte* from, Bytes length, const void* scale);
    void (*rows)(std::byte* to, const std::byte* from, Bytes length, const Steps& inner, const Steps& outer,
                 const void* scale) = nullptr;
    void (*list)(std::byte* to, const std::byte* from, const BlockList& blocks, const Steps& repeat,
                 const void* scale) = nullptr;

    // The rest are null where the vector target or the operation has none.

    // Goes by the list's marks. The two sides are alike, or one is packed and the alignment is at least 4.
    void (*marked)(std::byte* to, const std::byte* from, const BlockList& blocks, const std::uint64_t* marks,
                   const Steps& repeat, const void* scale) = nullptr;
    void (*stencil)(std::byte* to, const std::byte* from, Stencil stencil, const Steps& inner,
                    const Steps& outer, const void* scale) = nullptr;
    // Cells of `length` bytes that touch along `down` in `from`, and along `across` in `to`.
    // Returns the side of the tiles used, having moved all whole tiles; 0 if it has none for `length`.
    Count (*transpose)(std::byte* to, const std::byte* from, Bytes length, const Steps& down,
                       const Steps& across, const void* scale) = nullptr;
};

// Up to about the size of a core's own cache, the C library copies with string instructions, which do not
// fetch the lines that they overwrite. Past that it may use plain stores, which take twice as long where
// another core has those lines.
inline constexpr Bytes longest_copy = Bytes{128} << 10;
void copy_in_pieces(std::byte* to, const std::byte* from, Bytes length);

inline void copy_run(std::byte* to, const std::byte* from, Bytes length) {
    if (length > longest_copy) [[unlikely]]
        return copy_in_pieces(to, from, length);
    std::memmove(to, from, length);
}

struct KernelTable {
    using Row = std::array<Kernels, element_count>;
    std::array<Row, op_count> plain;
    Row scaled_copy;
    Row scaled_sum;
};

// Filled for the best vector target when the library is loaded.
extern KernelTable kernel_table;

inline const Kernels& kernels_for(Op op, Element element) {
    return kernel_table.plain[static_cast<std::size_t>(op)][static_cast<std::size_t>(element)];
}

// Fortran's true is 1, or with some compilers all ones. No other thread may be moving data.
void use_fortran_true(bool all_ones);

// "avx512", "avx2", "neon" or "baseline".
std::string_view vector_target();
// Those that this build and this processor have, best first.
std::vector<std::string_view> vector_targets();
// Takes one of vector_targets(), or "auto" for the best, and returns false for any other name.
// No other thread may be moving data.
bool use_vector_target(std::string_view name);

}  // namespace sidewire
