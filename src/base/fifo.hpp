#pragma once

#include <utility>
#include <vector>

namespace sidewire {

// A queue that costs nothing while unused and stops allocating once warm, neither of which std::deque does.
template <class T>
class Fifo {
public:
    bool empty() const { return first_ == items_.size(); }
    std::size_t size() const { return items_.size() - first_; }
    T& front() { return items_[first_]; }
    T& back() { return items_.back(); }
    auto begin() { return items_.begin() + first_; }
    auto end() { return items_.end(); }

    void push(T&& item) { items_.push_back(std::move(item)); }
    T& emplace() { return items_.emplace_back(); }
    void pop() {
        if (++first_ * 2 < items_.size()) return;
        items_.erase(items_.begin(), begin());
        first_ = 0;
    }

private:
    std::vector<T> items_;
    std::size_t first_ = 0;
};

}  // namespace sidewire
