#pragma once

#include <sys/mman.h>

#include <cstdlib>
#include <new>
#include <type_traits>

#include "device/memory/slab.hpp"

namespace sidewire {

// An array that starts as zero bytes, and costs memory only for the pages that are written. It suits a table
// by rank, of which a process uses the entries of the few ranks that it talks to.
template <class T>
class SparseTable {
    static_assert(std::is_trivially_destructible_v<T>);

public:
    explicit SparseTable(int size) : bytes_(size * sizeof(T)) {
        void* memory = mapped()
                           ? mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                           : std::calloc(size, sizeof(T));
        if (memory == nullptr || memory == MAP_FAILED) throw std::bad_alloc();
        if (mapped()) madvise(memory, bytes_, MADV_NOHUGEPAGE);
        entries_ = static_cast<T*>(memory);
    }
    ~SparseTable() {
        if (mapped())
            munmap(entries_, bytes_);
        else
            std::free(entries_);
    }
    SparseTable(const SparseTable&) = delete;
    SparseTable& operator=(const SparseTable&) = delete;

    T& operator[](int index) const { return entries_[index]; }

private:
    bool mapped() const { return bytes_ > 4 * page; }

    T* entries_;
    std::size_t bytes_;
};

}  // namespace sidewire
