// Hosts reuse a handle as soon as its type is freed, and only an attribute tells when that happens.
// An attribute costs more than a small transfer, so a small type built on predefined ones is recognised
// by its description instead, until it has been used often enough to repay one.
#include "host/common/datatypes.hpp"

#include <mutex>
#include <unordered_map>
#include <unordered_set>

#include "datatype/memo.hpp"
#include "host/common/decode.hpp"
#include "host/common/predefined.hpp"

namespace sidewire {
namespace {

constexpr std::uint64_t hits_per_attribute = 1024;

struct Attribute {
    MPI_Datatype type;
    LayoutRef layout;
};

struct Registry {
    std::unordered_map<MPI_Datatype, Element> types;
    std::vector<std::pair<MPI_Op, Op>> ops;
    int keyval = MPI_KEYVAL_INVALID;
    // Held round calls to the host, so that a type never gets a second attribute in place of one in use.
    std::mutex attaching;
    // Never held round calls to the host, which has its own lock when it calls forget().
    std::mutex listing;
    std::unordered_set<const Attribute*> attributes;
};

// A plain pointer, since a program may finalize from a handler that runs after static destructors.
Registry* registry = nullptr;

int forget(MPI_Datatype, int, void* value, void*) {
    const std::unique_ptr<const Attribute> attribute(static_cast<const Attribute*>(value));
    cached_layouts.withdraw(attribute->type);
    const std::lock_guard lock(registry->listing);
    registry->attributes.erase(attribute.get());
    return MPI_SUCCESS;
}

const Layout* attached_layout(MPI_Datatype type) {
    void* value = nullptr;
    int found = 0;
    check_datatype_call(PMPI_Type_get_attr(type, registry->keyval, &value, &found));
    if (found == 0) return nullptr;
    const Layout* layout = static_cast<const Attribute*>(value)->layout.get();
    cached_layouts.offer(type, layout);
    return layout;
}

const Layout& attach(MPI_Datatype type, const Layout& layout) {
    const std::lock_guard attaching(registry->attaching);
    if (const Layout* known = attached_layout(type)) return *known;
    auto attribute = std::make_unique<Attribute>(Attribute{type, layout});
    check_datatype_call(PMPI_Type_set_attr(type, registry->keyval, attribute.get()));
    cached_layouts.offer(type, &layout);
    const std::lock_guard listing(registry->listing);
    registry->attributes.insert(attribute.release());
    return layout;
}

LayoutRef named_layout(MPI_Datatype type) {
    const auto known = registry->types.find(type);
    return known != registry->types.end() ? Layout::of(known->second) : decode_unknown(type);
}

// Children get no attribute: on some hosts they are copies, about to be freed.
LayoutRef layout_of_child(MPI_Datatype type) {
    if (const Layout* const* cached = cached_layouts.find(type)) return **cached;
    const Envelope envelope(type);
    if (envelope.combiner == MPI_COMBINER_NAMED) return named_layout(type);
    return decode(type, Contents(type, envelope), layout_of_child);
}

LayoutRef decode_or_refuse(MPI_Datatype type, const Contents& contents) {
    try {
        return decode(type, contents, layout_of_child);
    } catch (const LayoutError& error) {
        fail(ErrorClass::type, "the datatype cannot be used: ", error.what());
    }
}

constexpr int memo_capacity = 40;

// A description as the memo reads it. It keeps only those with predefined children, whose handles are never
// reused.
struct Words {
    Count size() const { return Count{1} + of.integers + of.addresses + of.counts + of.types; }

    template <class Visit>
    [[gnu::always_inline]] void each(Visit visit) const {
        visit(std::int64_t{of.combiner} * 64 + of.counts);
        for (int i = 0; i < of.types; ++i) visit(cached_layouts.key(of.children[i]));
        for (int i = 0; i < of.integers; ++i) visit(of.ints[i]);
        for (int i = 0; i < of.addresses; ++i) visit(of.aints[i]);
        for (int i = 0; i < of.counts; ++i) visit(of.large[i]);
    }

    sidewire_description of;
};

// The contents of a type small enough for the memo, read with no allocation.
struct SmallContents {
    explicit SmallContents(MPI_Datatype type) : envelope(type) {}

    bool fits() const {
        return Count{1} + envelope.integers + envelope.addresses + envelope.counts + envelope.types <=
               memo_capacity;
    }
    Words words() const {
        return {{envelope.combiner, static_cast<int>(envelope.integers), static_cast<int>(envelope.addresses),
                 static_cast<int>(envelope.counts), static_cast<int>(envelope.types), ints, aints, large,
                 children}};
    }

    Envelope envelope;
    int ints[memo_capacity];
    MPI_Aint aints[memo_capacity];
    MPI_Count large[memo_capacity];
    MPI_Datatype children[memo_capacity];
};

[[gnu::always_inline]] inline const Layout* recall(MPI_Datatype type, const Words& words) {
    LayoutMemo::Entry* entry = LayoutMemo::local<Registry>().find(words);
    if (entry == nullptr) return nullptr;
    return ++entry->hits % hits_per_attribute == 0 ? &attach(type, *entry->layout) : entry->layout.get();
}

[[gnu::noinline]] const Layout& learn_small(MPI_Datatype type, const SmallContents& small) {
    const Contents contents(small.envelope, small.ints, small.aints, small.large, small.children);
    if (contents.flat())
        return LayoutMemo::local<Registry>().insert(small.words(), decode_or_refuse(type, contents));
    const Layout* known = attached_layout(type);
    return known != nullptr ? *known : attach(type, *decode_or_refuse(type, contents));
}

[[gnu::noinline]] const Layout& other_layout(MPI_Datatype type, const Envelope& envelope) {
    const bool named = envelope.combiner == MPI_COMBINER_NAMED;
    if (named && registry->types.contains(type)) return Layout::of(registry->types.at(type));
    if (const Layout* known = attached_layout(type)) return *known;
    return attach(type, *(named ? decode_unknown(type) : decode_or_refuse(type, Contents(type, envelope))));
}

[[gnu::noinline]] const Layout& ask_host(MPI_Datatype type) {
    if (cached_layouts.taken(type)) {
        // It may have an attribute, and have lost its slot to another type.
        if (const Layout* known = attached_layout(type)) return *known;
    }
    SmallContents small(type);
    if (small.envelope.combiner == MPI_COMBINER_NAMED || !small.fits())
        return other_layout(type, small.envelope);
    small.envelope.get_contents(type, small.ints, small.aints, small.large, small.children);
    const Layout* known = recall(type, small.words());
    return known != nullptr ? *known : learn_small(type, small);
}

}  // namespace

void start_datatypes() {
    if (registry != nullptr) return;
    registry = new Registry;
    for (const auto& [type, element] : predefined_types()) {
        if (registry->types.emplace(type, element).second) cached_layouts.offer(type, &Layout::of(element));
    }
    registry->ops = predefined_ops();
    for (const auto& [handle, op] : registry->ops) cached_ops.offer(handle, op);
    check_datatype_call(PMPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, forget, &registry->keyval, nullptr));
}

// No attribute may stay behind: the host could call forget() after this code has been unloaded.
void stop_datatypes() {
    if (registry == nullptr) return;
    std::vector<MPI_Datatype> attached;
    for (const Attribute* attribute : registry->attributes) attached.push_back(attribute->type);
    for (MPI_Datatype type : attached) PMPI_Type_delete_attr(type, registry->keyval);
    PMPI_Type_free_keyval(&registry->keyval);
    delete std::exchange(registry, nullptr);
}

const Layout& uncached_layout_of(MPI_Datatype type) {
    if (type == MPI_DATATYPE_NULL || type == MPI_Datatype{}) fail(ErrorClass::type, "the datatype is null");
    if (Words words;
        peek_description != nullptr && peek_description(type, &words.of) && words.size() <= memo_capacity) {
        if (const Layout* known = recall(type, words)) return *known;
    }
    return ask_host(type);
}

const Layout* find_layout(MPI_Datatype type) noexcept {
    try {
        return &layout_of(type);
    } catch (const std::exception&) {
        return nullptr;
    }
}

const Op* find_op(MPI_Op op) noexcept {
    if (const Op* cached = cached_ops.find(op)) return cached;
    for (const auto& [handle, known] : registry->ops) {
        if (handle == op) return &known;
    }
    return nullptr;
}

Op uncached_op_of(MPI_Op op) {
    const Op* found = find_op(op);
    if (found == nullptr)
        fail(ErrorClass::op, "one-sided communication takes only the predefined operations");
    return *found;
}

}  // namespace sidewire
