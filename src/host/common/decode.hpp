#pragma once

#include <mpi.h>

#include "datatype/layout.hpp"
#include "device/error.hpp"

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
    void get_contents(MPI_Datatype type, int* ints, MPI_Aint* aints, [[maybe_unused]] MPI_Count* large,
                      MPI_Datatype* children) const {
#if MPI_VERSION >= 4
        check_datatype_call(
            PMPI_Type_get_contents_c(type, integers, addresses, counts, types, ints, aints, large, children));
#else
        check_datatype_call(PMPI_Type_get_contents(type, integers, addresses, types, ints, aints, children));
#endif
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

// What the host says a type was made from. Owns the children.
class Contents {
public:
    Contents(MPI_Datatype type, const Envelope& envelope);
    // Takes over what Envelope::get_contents returned.
    Contents(const Envelope& envelope, const int* ints, const MPI_Aint* aints, const MPI_Count* large,
             const MPI_Datatype* children);
    Contents(const Contents&) = delete;
    Contents& operator=(const Contents&) = delete;
    ~Contents();

    int combiner() const { return combiner_; }
    // In the order of the constructor's arguments, whichever of the three arrays they came in.
    std::span<const std::int64_t> numbers() const { return numbers_; }
    std::span<const MPI_Datatype> children() const { return children_; }
    bool flat() const;

private:
    void merge(const Envelope& envelope, const int* ints, const MPI_Aint* aints, const MPI_Count* large);

    int combiner_;
    std::vector<std::int64_t> numbers_;
    std::vector<MPI_Datatype> children_;
};

// A named type that is not among predefined_types(): its bytes can be moved but not combined.
LayoutRef decode_unknown(MPI_Datatype type);

// `layout_of_child` is asked about each child once. Throws LayoutError or Error.
LayoutRef decode(MPI_Datatype type, const Contents& contents, LayoutRef (*layout_of_child)(MPI_Datatype));

}  // namespace sidewire
