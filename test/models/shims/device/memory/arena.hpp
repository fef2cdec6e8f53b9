#pragma once

// An arena that all of a model's threads see at one address. It never reuses a block.

#include <array>
#include <unordered_map>
#include <vector>

#include "base/bytes.hpp"
#include "base/spin_lock.hpp"

namespace sidewire {

using Place = Bytes;
inline constexpr Bytes page = 4096;

class ArenaView {
public:
    template <class T>
    T& get(Place place) {
        return *reinterpret_cast<T*>(&bytes_.at(place));
    }

protected:
    alignas(cache_line) std::array<std::byte, 3 * page> bytes_{};
};

class Arena : public ArenaView {
public:
    struct Releaser {
        void operator()(std::byte* /*address*/) const {}
    };
    using Block = std::unique_ptr<std::byte, Releaser>;

    Block block(Bytes bytes, Bytes /*alignment*/ = cache_line) {
        std::byte* start = &get<std::byte>(used_);
        used_ += round_up(bytes, cache_line);
        checker::require(used_ <= std::ssize(bytes_));
        return Block(start);
    }
    Place place_of(const void* address, Bytes /*bytes*/ = 0) const {
        return reinterpret_cast<Bytes>(address) - reinterpret_cast<Bytes>(bytes_.data());
    }

private:
    Bytes used_ = cache_line;
};

}  // namespace sidewire
