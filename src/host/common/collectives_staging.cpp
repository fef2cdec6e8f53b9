#include "host/common/collectives_staging.hpp"

#include <algorithm>
#include <climits>

#include "host/common/errors.hpp"
#include "host/common/runtime.hpp"

namespace sidewire {

Bytes size_of(const HostBuffer& buffer) {
    MPI_Count item = 0;
    check_host(PMPI_Type_size_x(buffer.type, &item));
    return item * buffer.count;
}

StagedBuffer::StagedBuffer(const HostBuffer& buffer, int blocks)
    : base_(static_cast<std::byte*>(const_cast<void*>(buffer.base))),
      items_(buffer.count * blocks),
      block_bytes_(size_of(buffer)),
      packed_(block_bytes_ * blocks) {
    // Unlike a duplicate, this runs none of the program's attribute callbacks.
    check_host(PMPI_Type_contiguous(1, buffer.type, &type_));
    check_host(PMPI_Type_commit(&type_));
}

// The host counts packed bytes in an int.
template <class Move>
void StagedBuffer::in_pieces(Move move) {
    const Bytes item = std::ssize(packed_) / items_;
    if (item > INT_MAX) fail(ErrorClass::type, "the host cannot pack a datatype of ", item, " bytes");
    MPI_Count lower = 0;
    MPI_Count extent = 0;
    check_host(PMPI_Type_get_extent_x(type_, &lower, &extent));
    for (Count first = 0; first < items_; first += INT_MAX / item) {
        const int items = static_cast<int>(std::min(items_ - first, INT_MAX / item));
        int position = 0;
        check_host(move(base_ + first * extent, items, packed_.data() + first * item,
                        static_cast<int>(items * item), &position));
    }
}

void StagedBuffer::load() {
    in_pieces([this](std::byte* typed, int items, std::byte* packed, int bytes, int* position) {
        return PMPI_Pack(typed, items, type_, packed, bytes, position, Runtime::self());
    });
}

void StagedBuffer::store() {
    in_pieces([this](std::byte* typed, int items, std::byte* packed, int bytes, int* position) {
        return PMPI_Unpack(packed, bytes, position, typed, items, type_, Runtime::self());
    });
}

}  // namespace sidewire
