// Times the datatype layer alone, with no MPI, beside memcpy of as many bytes.
//
//   kernels [PART-OF-A-NAME [VECTOR-TARGET [SEED]]]
//
// Seed 0 gives round sizes; any other perturbs them. "pack" and "unpack" go in pieces of 32 KiB.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <random>
#include <string>

#include "datatype/builders.hpp"
#include "datatype/transfer.hpp"

namespace sidewire {
namespace {

struct Case {
    std::string name;
    LayoutRef target;
    LayoutRef origin;
    Op reduction = Op::sum;
};

class Shapes {
public:
    explicit Shapes(unsigned seed) : seed_(seed), engine_(seed + 1) {}

    std::vector<Case> all() {
        add_regular();
        add_irregular();
        add_other_elements();
        return cases_;
    }

private:
    Count below(Count n) { return static_cast<Count>(engine_() % n); }
    Count vary(Count n) { return seed_ == 0 ? n : n - n / 4 + below(n / 2 + 1); }

    // Strides are in items.
    static LayoutRef loops(const Layout& item, std::vector<Loop> all) {
        for (Loop& loop : all) loop.stride *= item.extent();
        return nest(item, all, 0, all.back().count * all.back().stride);
    }

    LayoutRef picks(const Layout& item, Count blocks, Count shortest, Count longest, Count gap) {
        Sequence sequence;
        Count next = 0;
        for (Count i = 0; i < blocks; ++i) {
            const Count length = shortest + below(longest - shortest + 1);
            next += below(gap + 1);
            sequence.add(next * item.extent(), length, item);
            next += length;
        }
        return sequence.finish(next * item.extent());
    }

    static LayoutRef record(const Layout& item, Count second, Count extent) {
        Sequence fields;
        fields.add(0, 3, item);
        fields.add(second * item.extent(), 1, item);
        return fields.finish(extent * item.extent());
    }

    void same(const char* name, const LayoutRef& layout, Op op = Op::sum) {
        cases_.push_back({name, layout, layout, op});
    }

    void from_array(const char* name, const LayoutRef& layout, Op op = Op::sum) {
        cases_.push_back({name, layout,
                          loops(Layout::of(layout->element()), {{layout->size() / layout->grain(), 1}}), op});
    }

    void add_regular() {
        const Count side = vary(96), rows = vary(48), width = vary(48);
        same("array_2KiB", loops(real_, {{vary(256), 1}}));
        same("array_128KiB", loops(real_, {{vary(16384), 1}}));
        same("array_8MiB", loops(real_, {{vary(1 << 20), 1}}));
        from_array("every_other", loops(real_, {{vary(4096), 2}}));
        same("tile", loops(real_, {{vary(8), 1}, {vary(8), vary(200)}}));
        cases_.push_back({"patch", loops(real_, {{width, 1}, {rows, vary(1000)}}),
                          loops(real_, {{width, 1}, {rows, width + 8}})});
        same("big_patch", loops(real_, {{vary(500), 1}, {vary(600), vary(1500)}}));
        from_array("box", loops(real_, {{vary(12), 1}, {vary(12), 64}, {vary(12), 4096}}));
        same("halo_face", loops(real_, {{2, 1}, {side - 2, side}, {side - 2, side * side}}));
        same("records", loops(*record(real_, 5, 8), {{vary(3000), 1}}));
        from_array("wide_records", loops(*record(real_, 11, 15), {{vary(3000), 1}}));
        from_array("transpose", loops(real_, {{side, side + 3}, {side, 1}}));
        from_array("big_transpose", loops(real_, {{1024, 1024}, {vary(512), 1}}));
        from_array("short_loops", loops(real_, {{2, 2}, {3, 5}, {2, 17}, {vary(500), 40}}));
    }

    void add_irregular() {
        from_array("gather_list", picks(real_, vary(5000), 3, 3, 12));
        from_array("single_picks", picks(real_, vary(5000), 1, 1, 6));
        from_array("sparse_picks", picks(real_, vary(5000), 3, 3, 300));
        same("ragged", picks(real_, vary(2000), 1, 12, 20));
        from_array("ragged_from_array", picks(real_, vary(2000), 1, 12, 20));
        cases_.push_back({"unlike_lists", picks(real_, 2000, 1, 12, 20), picks(real_, 5000, 1, 5, 9)});
        from_array("nested_lists", picks(*picks(*record(real_, 5, 8), 20, 1, 2, 3), vary(50), 1, 3, 2));
    }

    void add_other_elements() {
        using enum Element;
        const Count side = vary(96);
        from_array("every_third_byte", loops(Layout::of(uint8), {{vary(20000), 3}}), Op::max);
        from_array("ragged_bytes", picks(Layout::of(uint8), vary(5000), 1, 9, 9), Op::bxor);
        from_array("odd_rows", loops(Layout::of(int16), {{7, 1}, {vary(3000), 37}}), Op::prod);
        from_array("float_transpose", loops(Layout::of(float32), {{side, side + 3}, {side, 1}}), Op::min);
        from_array("complex_transpose", loops(Layout::of(complex_float64), {{side, side + 3}, {side, 1}}));
        same("double_int", loops(Layout::of(double_int), {{vary(4096), 1}}), Op::minloc);
        same("short_int", loops(Layout::of(short_int), {{vary(4096), 1}}), Op::minloc);
        same("two_int", loops(Layout::of(two_int32), {{vary(4096), 1}}), Op::maxloc);
    }

    const Layout& real_ = Layout::of(Element::float64);
    unsigned seed_;
    std::mt19937_64 engine_;
    std::vector<Case> cases_;
};

// The median of five rounds of at least a millisecond.
template <class Step>
double nanoseconds(Step step) {
    using Clock = std::chrono::steady_clock;
    std::vector<double> rounds;
    for (long steps = 1; rounds.size() < 5;) {
        const Clock::time_point start = Clock::now();
        for (long i = 0; i < steps; ++i) {
            step();
            std::atomic_signal_fence(std::memory_order_seq_cst);  // keeps every step's stores
        }
        const double took = std::chrono::duration<double, std::nano>(Clock::now() - start).count();
        if (rounds.empty() && took < 1e6) {
            steps *= 2;
        } else {
            rounds.push_back(took / static_cast<double>(steps));
        }
    }
    std::ranges::sort(rounds);
    return rounds[2];
}

template <class Move>
double in_pieces(Bytes size, Move move) {
    constexpr Bytes piece = 32 << 10;
    return nanoseconds([&] {
        for (Bytes at = 0; at < size; at += piece) move(at, std::min(piece, size - at));
    });
}

// The window is aligned as Sidewire aligns one, and the origin as malloc does.
void time_case(const Case& shape, std::byte* window, std::byte* local) {
    const Buffer target{window, shape.target.get(), 1};
    const Buffer origin{local, shape.origin.get(), 1};
    const Bytes size = std::min(target.size(), origin.size());
    std::printf("%-18s %9.1f", shape.name.c_str(), nanoseconds([&] { std::memcpy(window, local, size); }));
    std::printf(" %9.1f", nanoseconds([&] { transfer(Op::replace, target, origin, 0, size); }));
    std::printf(" %9.1f", nanoseconds([&] { transfer(Op::replace, origin, target, 0, size); }));
    std::printf(" %9.1f", nanoseconds([&] { transfer(shape.reduction, target, origin, 0, size); }));
    std::printf(" %9.1f", nanoseconds([&] { transfer(shape.reduction, origin, target, 0, size); }));
    std::printf(" %9.1f", in_pieces(size, [&](Bytes at, Bytes n) { Segment(target, at).pack(local, n); }));
    std::printf(" %9.1f\n",
                in_pieces(size, [&](Bytes at, Bytes n) { Segment(target, at).unpack(local, n); }));
}

}  // namespace
}  // namespace sidewire

int main(int argc, char** argv) {
    using namespace sidewire;
    if (argc > 2 && !use_vector_target(argv[2])) {
        std::fprintf(stderr, "this processor has no vector target named %s\n", argv[2]);
        return 2;
    }
    constexpr std::size_t room = (std::size_t{24} << 20) + 37 * 4096;
    std::vector<std::byte> memory(2 * room + 8192);
    std::byte* window = memory.data() + (0 - reinterpret_cast<std::uintptr_t>(memory.data())) % 4096;
    std::printf("%-18s %9s %9s %9s %9s %9s %9s %9s\n", (std::string(vector_target()) + ", ns").c_str(),
                "memcpy", "put", "get", "reduce", "reverse", "pack", "unpack");
    for (const Case& shape : Shapes(argc > 3 ? std::strtoul(argv[3], nullptr, 10) : 0).all()) {
        if (argc < 2 || shape.name.find(argv[1]) != std::string::npos)
            time_case(shape, window, window + room + 16);
    }
}
