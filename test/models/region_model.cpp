#include "model.hpp"
// The checked source comes after the instruments.
#include "onesided/target/regions.hpp"

namespace checker {
namespace {

using namespace sidewire;

// The owner reuses a node, and outgrows its array of them, while two others search. Even regions stay
// attached, and so must always be found. Any that is found must be whole.
class SearchesDuringChanges : public Program {
public:
    SearchesDuringChanges() {
        for (int number = 0; number < 2 * lasting; number += 2) attach(number);
    }

    void run(int thread) override {
        if (thread != 0) return search(), search();
        const int passing = 1 + 2 * choose(lasting - 1);
        attach(passing);
        require(writer_.detach(begin_of(passing)));
        attach(passing + 2);
        attach(passing);
    }

private:
    static constexpr int lasting = 6;
    static constexpr Bytes region_bytes = 16;
    static Bytes begin_of(int number) { return (number + 1) * region_bytes; }

    void attach(int number) { require(writer_.attach(begin_of(number), region_bytes)); }

    void search() {
        for (int delay = choose(60); delay > 0; --delay) clock_.read();
        const int number = choose(2 * lasting);
        const Bytes begin = begin_of(number);
        const std::optional<Region> found = reader_.find(begin + 1);
        if (!found) return require(number % 2 != 0);
        require(found->begin == begin && found->end == begin + region_bytes &&
                found->place == arena_.place_of(reinterpret_cast<void*>(begin)));
    }

    Arena arena_;
    RegionIndex index_{};
    RegionWriter writer_{index_, arena_};
    RegionReader reader_{index_, arena_};
    Racy clock_;  // each read lets the owner take a step, so that searches meet its later changes too
};

}  // namespace

std::vector<Model> region_models() {
    using enum Access;
    return {{"region tree", make<SearchesDuringChanges>, 10000, {{"operator", load}, {"operator", store}}}};
}

}  // namespace checker
