#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace sidewire {

// A list of numbers that are not negative, kept as arithmetic progressions. What is known of each rank of a
// job is mostly regular, and then takes one entry however many ranks there are.
class StridedRanges {
public:
    int size() const { return size_; }

    std::int64_t operator[](int index) const {
        const auto starts_later = [](int wanted, const Stretch& stretch) { return wanted < stretch.start; };
        return std::upper_bound(stretches_.begin() + 1, stretches_.end(), index, starts_later)[-1].at(index);
    }

    void push_back(std::int64_t value) {
        const int index = size_++;
        if (!stretches_.empty()) {
            Stretch& last = stretches_.back();
            const std::int64_t step = value - last.at(index - 1);
            if (index == last.start + 1) last.step = step;
            if (step == last.step) return;
        }
        stretches_.push_back({index, value, 0});
    }

private:
    struct Stretch {
        int start;
        std::int64_t first;
        std::int64_t step;

        std::int64_t at(int index) const { return first + (index - start) * step; }
    };

    std::vector<Stretch> stretches_;
    int size_ = 0;
};

}  // namespace sidewire
