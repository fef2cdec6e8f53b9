#include "onesided/target/regions.hpp"

#include <array>
#include <cstring>
#include <string_view>

namespace sidewire {

namespace {

std::size_t priority(std::uint32_t index) {
    return std::hash<std::string_view>{}({reinterpret_cast<const char*>(&index), sizeof index});
}

}  // namespace

bool RegionReader::covers(Range range, Region& last_found) const {
    for (Bytes at = range.begin; at < range.end; at = last_found.end) {
        if (at >= last_found.begin && at < last_found.end) continue;
        const auto region = find(at);
        if (!region) return false;
        last_found = *region;
    }
    return true;
}

bool RegionReader::covers(const Buffer& buffer, Range reach) const {
    Region last_found{};
    if (covers(reach, last_found)) return true;
    const auto base = reinterpret_cast<Bytes>(buffer.base);
    std::array<Run, 64> runs;
    for (Segment segment(buffer); segment.remaining() > 0;) {
        for (const Run& run : std::span(runs).first(segment.flatten(runs, segment.remaining())))
            if (!covers(Range{base + run.offset, base + run.offset + run.length}, last_found)) return false;
    }
    return true;
}

class RegionWriter::Change {
public:
    explicit Change(RegionIndex& index) : index_(index) { ++index_.version; }
    ~Change() { ++index_.version; }
    Change(const Change&) = delete;
    Change& operator=(const Change&) = delete;

private:
    RegionIndex& index_;
};

RegionNode& RegionWriter::node(Index index) const {
    return reinterpret_cast<RegionNode*>(nodes_.get())[index];
}

RegionWriter::Index RegionWriter::new_node() {
    if (spare_ != 0) return std::exchange(spare_, node(spare_).lower.load());
    if (used_ >= index_.capacity) {
        const Index capacity = std::max<Index>(8, 2 * used_);
        Arena::Block larger = arena_.block(capacity * Bytes{sizeof(RegionNode)});
        if (nodes_) std::memcpy(larger.get(), nodes_.get(), used_ * sizeof(RegionNode));
        outgrown_.push_back(std::exchange(nodes_, std::move(larger)));
        index_.nodes = arena_.place_of(nodes_.get());
        index_.capacity = capacity;
    }
    return used_++;
}

bool RegionWriter::overlaps(Bytes begin, Bytes end) const {
    Index at = index_.root;
    while (at != 0 && (end <= node(at).begin || begin >= node(at).end))
        at = end <= node(at).begin ? node(at).lower : node(at).higher;
    return at != 0;
}

void RegionWriter::split(Index tree, Bytes key, Link& below, Link& above) const {
    if (tree == 0) {
        below = above = 0;
    } else if (node(tree).begin < key) {
        below = tree;
        split(node(tree).higher, key, node(tree).higher, above);
    } else {
        above = tree;
        split(node(tree).lower, key, below, node(tree).lower);
    }
}

void RegionWriter::join(Link& link, Index below, Index above) const {
    if (below == 0 || above == 0) {
        link = below | above;
    } else if (priority(below) > priority(above)) {
        link = below;
        join(node(below).higher, node(below).higher, above);
    } else {
        link = above;
        join(node(above).lower, below, node(above).lower);
    }
}

bool RegionWriter::attach(Bytes begin, Bytes bytes) {
    const std::lock_guard guard(mutex_);
    if (bytes == 0) return ++empty_[begin] > 0;
    if (overlaps(begin, begin + bytes)) return false;

    const Change change(index_);
    const Index fresh = new_node();
    node(fresh).begin = begin;
    node(fresh).end = begin + bytes;
    node(fresh).place = arena_.place_of(reinterpret_cast<void*>(begin), bytes);
    Link* link = &index_.root;
    while (*link != 0 && priority(*link) > priority(fresh))
        link = begin < node(*link).begin ? &node(*link).lower : &node(*link).higher;
    split(*link, begin, node(fresh).lower, node(fresh).higher);
    *link = fresh;
    return true;
}

bool RegionWriter::detach(Bytes begin) {
    const std::lock_guard guard(mutex_);
    if (const auto empty = empty_.find(begin); empty != empty_.end()) {
        if (--empty->second == 0) empty_.erase(empty);
        return true;
    }
    Link* link = &index_.root;
    while (*link != 0 && node(*link).begin != begin)
        link = begin < node(*link).begin ? &node(*link).lower : &node(*link).higher;
    const Index gone = *link;
    if (gone == 0) return false;

    const Change change(index_);
    join(*link, node(gone).lower, node(gone).higher);
    node(gone).lower = std::exchange(spare_, gone);
    return true;
}

}  // namespace sidewire
