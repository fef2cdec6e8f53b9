#pragma once

#include <mpi.h>

#include <memory>

#include "base/interface.hpp"
#include "datatype/interface.hpp"
#include "host/common/description.h"

// From the host's description of a datatype to its layout, with no caching.
namespace sidewire {

inline void check_datatype_call(int result) {
    if (result != MPI_SUCCESS) fail(ErrorClass::type, "the MPI library cannot describe this datatype");
}

// An MPI-4 host describes a type made by a large-count constructor only through the large-count calls.
struct Envelope {
    explicit Envelope(MPI_Datatype type) {
#if MPI_VERSION >= 4
        check_datatype_call(
            PMPI_Type_get_envelope_c(type, &integers, &addresses, &counts, &types, &combiner));
#else
        check_datatype_call(PMPI_Type_get_envelope(type, &integers, &addresses, &types, &combiner));
#endif
    }

    // The caller frees the derived types among `children`.
    sidewire_description get_contents(MPI_Datatype type, int* ints, MPI_Aint* aints, MPI_Count* large,
                                      MPI_Datatype* children) const {
#if MPI_VERSION >= 4
        check_datatype_call(
            PMPI_Type_get_contents_c(type, integers, addresses, counts, types, ints, aints, large, children));
#else
        check_datatype_call(PMPI_Type_get_contents(type, integers, addresses, types, ints, aints, children));
#endif
        return {combiner, integers, addresses, counts, types, ints, aints, large, children};
    }

    // Such types are never freed.
    bool predefined() const {
        return combiner == MPI_COMBINER_NAMED || combiner == MPI_COMBINER_F90_REAL ||
               combiner == MPI_COMBINER_F90_COMPLEX || combiner == MPI_COMBINER_F90_INTEGER;
    }

#if MPI_VERSION >= 4
    MPI_Count integers, addresses, counts, types;
#else
    int integers, addresses, types;
    static constexpr int counts = 0;
#endif
    int combiner;
};

// Frees the derived types among those that Envelope::get_contents returned.
class Children {
public:
    explicit Children(std::span<MPI_Datatype> types) : types_(types) {}
    Children(const Children&) = delete;
    Children& operator=(const Children&) = delete;
    ~Children();

private:
    std::span<MPI_Datatype> types_;
};

// What the host says a type of any size was made from.
class Contents {
public:
    Contents(MPI_Datatype type, const Envelope& envelope);

    const sidewire_description& description() const { return description_; }

private:
    std::unique_ptr<int[]> ints_;
    std::unique_ptr<MPI_Aint[]> aints_;
    std::unique_ptr<MPI_Count[]> large_;
    std::unique_ptr<MPI_Datatype[]> types_;
    sidewire_description description_;
    Children children_;
};

// A named type that is not among predefined_types().
LayoutRef decode_named(MPI_Datatype type);

// For a type that the host can no longer describe, but still packs. It can be moved but not combined.
LayoutRef decode_by_packing(MPI_Datatype type);

// `layout_of_child` is asked about each child once. Throws LayoutError or Error.
LayoutRef decode(MPI_Datatype type, const sidewire_description& description,
                 LayoutRef (*layout_of_child)(MPI_Datatype));

}  // namespace sidewire
