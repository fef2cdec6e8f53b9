#include "model.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <numeric>

namespace sidewire::model {
namespace {

Range bounds(const std::vector<Bytes>& offsets) {
    if (offsets.empty()) return {0, 0};
    const auto [low, high] = std::ranges::minmax(offsets);
    return {low, high + 1};
}

Bytes span_of(const std::vector<Bytes>& offsets) { return bounds(offsets).end - bounds(offsets).begin; }

Bytes random_gap(Random& random, Bytes grain) {
    return random.among<Bytes>({0, 0, grain, grain, 3 * grain, random.between(1, 9), random.between(1, 150)});
}

Count random_count(Random& random, Count most) {
    return std::min(most, random.one_in(60) ? 0 : random.between(1, random.among<Count>({3, 10, 40, 300})));
}

Type random_vector(Random& random, const Type& item, Count most) {
    const Count length = random_count(random, most);
    const Count count = random_count(random, most / std::max<Count>(length, 1));
    const Bytes stride = span_of(item.offsets(length)) + random_gap(random, item.layout->grain());
    return repeated(item, {{length, item.extent}, {count, random.one_in(5) ? -stride : stride}},
                    random.one_in(3) ? random.between(-40, 40) : 0, 0);
}

Type random_columns(Random& random, const Type& item, Count most) {
    const Count rows = std::min(most, random.between(1, 40));
    const Count columns = std::min(most / rows, random.between(1, 40));
    const Bytes cell = span_of(item.bytes);
    return repeated(item, {{rows, columns * cell + random_gap(random, cell)}, {columns, cell}}, 0, 0);
}

Type random_list(Random& random, const std::vector<Type>& items, Count most) {
    const Count longest = random.among<Count>({1, 3, 16});
    const bool uniform = random.one_in(2);
    std::vector<Field> fields;
    Bytes next = random.between(-64, 64);
    for (Count n = random_count(random, most); n > 0 && most > 0; --n) {
        const Type& item = items[random.between(0, std::ssize(items) - 1)];
        const Count count = std::min(most, uniform ? longest : random.between(0, longest));
        const Range range = bounds(item.offsets(count));
        fields.push_back({next - range.begin, count, &item});
        next += range.end - range.begin + random_gap(random, item.layout->grain());
        most -= count;
    }
    if (random.one_in(3)) std::ranges::shuffle(fields, std::mt19937(random.between(0, 999)));
    if (fields.empty()) fields.push_back({0, 0, items.data()});
    return listed(fields, 0);
}

}  // namespace

std::vector<Bytes> Type::offsets(Count count) const {
    std::vector<Bytes> all;
    for (Count i = 0; i < count; ++i) {
        for (const Bytes byte : bytes) all.push_back(i * extent + byte);
    }
    return all;
}

Type primitive(Element element) {
    Type type{Layout::of(element), std::vector<Bytes>(size_of(element)), Layout::of(element).extent()};
    std::iota(type.bytes.begin(), type.bytes.end(), 0);
    if (element == Element::short_int) type.bytes = {0, 1, 4, 5, 6, 7};
    return type;
}

Type repeated(const Type& item, const std::vector<Loop>& loops, Bytes origin, Bytes extent) {
    Type type{nest(*item.layout, loops, origin, extent), item.bytes, 0};
    for (const Loop& loop : loops) {
        type.extent = loop.stride;
        type.bytes = type.offsets(loop.count);
    }
    for (Bytes& byte : type.bytes) byte += origin;
    type.extent = extent;
    return type;
}

Type listed(const std::vector<Field>& fields, Bytes extent) {
    Sequence sequence;
    std::vector<Bytes> bytes;
    for (const Field& field : fields) {
        sequence.add(field.offset, field.count, *field.type->layout);
        for (const Bytes byte : field.type->offsets(field.count)) bytes.push_back(field.offset + byte);
    }
    return {sequence.finish(extent), bytes, extent};
}

Type random_type(Random& random, Element element, int depth, Bytes budget) {
    if (depth == 0) return primitive(element);
    const Count kind = random.between(0, 5);
    std::vector<Type> items;
    Bytes largest = 1;
    for (Count n = kind == 5 ? random.between(2, 3) : 1; n > 0; --n) {
        items.push_back(random_type(random, element, depth - 1, budget / random.among<Bytes>({2, 8, 50})));
        largest = std::max(largest, std::ssize(items.back().bytes));
    }
    const Count most = std::max<Count>(budget / largest, 1);
    const Type type = kind < 2    ? random_vector(random, items[0], most)
                      : kind == 2 ? random_columns(random, items[0], most)
                                  : random_list(random, items, most);
    const Bytes extent = span_of(type.bytes) + random_gap(random, size_of(element));
    return repeated(type, {}, 0, random.one_in(8) ? -extent : extent);
}

Guarded::Guarded(Random& random, const Type& type, Count count) : offsets_(type.offsets(count)) {
    const Bytes page = sysconf(_SC_PAGESIZE);
    const Range range = bounds(offsets_);
    const std::size_t size = (range.end - range.begin + page) / page * page;
    void* memory = mmap(nullptr, size + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) throw std::bad_alloc();
    mapping_ = {static_cast<std::byte*>(memory), size + 2 * page};
    usable_ = mapping_.subspan(page, size);
    mprotect(usable_.data(), size, PROT_READ | PROT_WRITE);
    std::ranges::fill(usable_, static_cast<std::byte>(random.between(16, 200)));
    std::byte* base = random.one_in(3) ? usable_.data() - range.begin : usable_.data() + size - range.end;
    buffer_ = {base, type.layout.get(), count};
    std::vector<std::byte> value(type.layout->grain());
    for (std::size_t at = 0; at < offsets_.size(); at += value.size()) {
        make_value(random, type.layout->element(), value.data());
        for (std::size_t i = 0; i < value.size(); ++i) base[offsets_[at + i]] = value[i];
    }
    original_.assign(usable_.begin(), usable_.end());
}

Guarded::~Guarded() { munmap(mapping_.data(), mapping_.size()); }

std::vector<std::byte> Guarded::packed() const {
    std::vector<std::byte> bytes(offsets_.size());
    std::ranges::transform(offsets_, bytes.begin(), [&](Bytes offset) { return buffer_.base[offset]; });
    return bytes;
}

testing::AssertionResult Guarded::holds(const std::vector<std::byte>& expected) const {
    std::vector<std::byte> image = original_;
    const Bytes base = buffer_.base - usable_.data();
    for (std::size_t i = 0; i < offsets_.size(); ++i) image[base + offsets_[i]] = expected.at(i);
    if (std::memcmp(image.data(), usable_.data(), image.size()) == 0) return testing::AssertionSuccess();
    const auto [wanted, found] = std::ranges::mismatch(image, usable_);
    return testing::AssertionFailure() << "offset " << wanted - image.begin() - base << " holds "
                                       << static_cast<int>(*found) << ", not " << static_cast<int>(*wanted);
}

}  // namespace sidewire::model
