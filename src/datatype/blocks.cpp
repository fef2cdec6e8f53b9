#include "datatype/blocks.hpp"

#include <algorithm>

namespace sidewire {

// Every block is written, and then kept or not, since a branch on the data could not be predicted.
void Blocks::join() {
    std::size_t kept = 0;
    Bytes end = -1;
    for (std::size_t i = 0; i < size_; ++i) {
        const Run block = (*this)[i];
        storage_[kept] = storage_[i];
        starts_[kept] = starts_[i];
        kept += block.offset != end ? 1 : 0;
        end = block.offset + block.length;
    }
    starts_[kept] = starts_[size_];
    size_ = kept;
}

void Blocks::even_out() {
    const std::int32_t total = starts_[size_];
    std::int32_t piece = total;
    for (std::size_t i = 0; i < size_; ++i) {
        if (starts_[i + 1] - starts_[i] >= piece) continue;
        piece = starts_[i + 1] - starts_[i];
        if (total / piece >= most_pieces_per_block * std::ssize(*this)) return;
    }
    const Count pieces = total / piece;
    if (pieces == std::ssize(*this) || !pieces_pay(pieces, piece, std::ssize(*this))) return;
    Blocks even(pieces);
    Count n = 0;
    for (std::size_t i = 0; i < size_; ++i) {
        const auto [offset, length] = (*this)[i];
        if (length % piece != 0 || !std::in_range<std::int32_t>(offset + length - piece)) return;
        for (Bytes at = 0; at < length; at += piece, ++n) even.set(n, offset + at, (n + 1) * piece);
    }
    *this = std::move(even);
}

Form Blocks::form(Element element) const {
    if (size_ == 1) return {.element = element, .length = starts_[1]};
    return {.element = element,
            .length = starts_[size_],
            .offsets = {storage_.get(), size_},
            .starts = {starts_, size_ + 1}};
}

}  // namespace sidewire
