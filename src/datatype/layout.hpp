#pragma once

#include <atomic>
#include <utility>
#include <vector>

#include "datatype/form.hpp"

namespace sidewire {

struct Range {
    Bytes begin;
    Bytes end;
    bool operator==(const Range&) const = default;
};

class LayoutRef;

// Where the bytes of one item of a datatype lie. Immutable, and interned: equal forms are one object.
class Layout {
public:
    Layout(const Layout&) = delete;
    Layout& operator=(const Layout&) = delete;

    // One predefined element. These layouts are never freed.
    static const Layout& of(Element element) { return predefined_[static_cast<std::size_t>(element)]; }

    // The layout with this form, which is copied. Throws LayoutError. See builders.hpp for normal forms.
    static LayoutRef intern(const Form& form);
    static std::size_t interned_count();

    Bytes size() const { return size_; }
    Bytes extent() const { return form_.extent; }
    Element element() const { return form_.element; }
    // Never reused in this process, and never 0.
    std::uint64_t id() const { return id_; }
    // Packed bytes of one element: reductions are cut only at multiples.
    Bytes grain() const { return size_of(form_.element); }
    Bytes true_lower() const { return bounds_.begin; }
    Bytes true_upper() const { return bounds_.end; }
    // Any count of items is one gapless ascending run that starts at true_lower().
    bool dense() const { return dense_; }
    bool predefined() const { return id_ <= element_count; }

    // The bytes that count > 0 items touch; false where that or their size overflows.
    bool reach(Count count, Range& range) const {
        range = bounds_;
        if (count == 1 || size_ == 0) return true;
        Bytes total = 0;
        Bytes last = 0;
        if (__builtin_mul_overflow(count, size_, &total)) return false;
        if (__builtin_mul_overflow(count - 1, form_.extent, &last)) return false;
        return last < 0 ? !__builtin_add_overflow(range.begin, last, &range.begin)
                        : !__builtin_add_overflow(range.end, last, &range.end);
    }

    // Heap bytes that this layout keeps alive, its parts included and its wire map left out.
    Bytes footprint() const;

    const Form& form() const { return form_; }
    // Runs in one item, counting apart those that happen to touch.
    Count runs() const { return runs_; }
    // Whether a gap may fall inside an element, as in MPI_SHORT_INT.
    bool splits_elements() const { return splits_elements_; }
    const BlockTraits& block_traits() const { return block_traits_; }

private:
    friend class LayoutRef;
    friend std::span<const std::byte> wire_map(const Layout& layout);
    struct Owned;

    constexpr explicit Layout(Element element);
    explicit Layout(const Form& form);
    void measure_blocks();
    void measure_parts();
    template <std::size_t... Index>
    static constexpr std::array<Layout, element_count> make_predefined(std::index_sequence<Index...>);

    // A holder of one reference may add another, so the increment orders nothing.
    void retain() const { references_.fetch_add(1, std::memory_order_relaxed); }
    bool retain_if_alive() const;
    void release() const;

    static const std::array<Layout, element_count> predefined_;

    Bytes size_ = 0;
    Range bounds_{};
    std::uint64_t id_ = 0;
    bool dense_ = false;
    bool splits_elements_ = false;
    int depth_ = 0;
    Form form_;
    Count runs_ = 0;
    Bytes run_divisor_ = 0;  // divides the length of every run
    BlockTraits block_traits_;
    mutable std::atomic<std::int64_t> references_{0};
    mutable std::atomic<const std::vector<std::byte>*> wire_map_{nullptr};
};

// Keeps a layout alive. For a predefined one it touches no shared memory.
class LayoutRef {
public:
    LayoutRef() = default;
    LayoutRef(const Layout& layout) : layout_(&layout) { retain(); }
    LayoutRef(const LayoutRef& other) : layout_(other.layout_) { retain(); }
    LayoutRef(LayoutRef&& other) noexcept : layout_(std::exchange(other.layout_, nullptr)) {}
    LayoutRef& operator=(LayoutRef other) noexcept {
        std::swap(layout_, other.layout_);
        return *this;
    }
    ~LayoutRef() {
        if (counted()) layout_->release();
    }

    const Layout* get() const { return layout_; }
    const Layout& operator*() const { return *layout_; }
    const Layout* operator->() const { return layout_; }
    explicit operator bool() const { return layout_ != nullptr; }
    bool operator==(const LayoutRef&) const = default;

private:
    friend class Layout;
    explicit LayoutRef(const Layout* retained) : layout_(retained) {}

    bool counted() const { return layout_ != nullptr && !layout_->predefined(); }
    void retain() const {
        if (counted()) layout_->retain();
    }

    const Layout* layout_ = nullptr;
};

// The layout and all that its parts name, each once, and each after its own parts.
std::vector<const Layout*> closure(const Layout& layout);

}  // namespace sidewire
