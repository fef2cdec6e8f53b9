#pragma once

#include <mpi.h>

#include <vector>

#include "datatype/interface.hpp"

namespace sidewire {

// A buffer as the program names it.
struct HostBuffer {
    const void* base;
    Count count;
    MPI_Datatype type;
};

// A packed copy of a buffer that only the host can read or write: it may be GPU memory, or its datatype may
// have no layout. That is one rank's affair, so the others need not know.
class StagedBuffer {
public:
    // Of `blocks` such buffers, end to end. The program may free the datatype meanwhile.
    StagedBuffer(const HostBuffer& buffer, int blocks);
    ~StagedBuffer() { PMPI_Type_free(&type_); }
    StagedBuffer(const StagedBuffer&) = delete;
    StagedBuffer& operator=(const StagedBuffer&) = delete;

    Buffer first_block() { return {packed_.data(), &Layout::of(Element::byte), block_bytes_}; }
    void load();
    void store();

private:
    template <class Move>
    void in_pieces(Move move);

    std::byte* base_;
    Count items_;
    MPI_Datatype type_ = MPI_DATATYPE_NULL;
    Bytes block_bytes_;
    std::vector<std::byte> packed_;
};

// In packed bytes.
Bytes size_of(const HostBuffer& buffer);

}  // namespace sidewire
