// MPI's type constructors, each beside the offsets that it should give.
#include "wide.h"

static int extent_of(Shape shape) {
    MPI_Aint lower, extent;
    MPI_Type_get_extent(shape.type, &lower, &extent);
    return (int)extent;
}

static void release_type(MPI_Datatype type) {
    int integers, addresses, types, combiner;
    MPI_Type_get_envelope(type, &integers, &addresses, &types, &combiner);
    if (combiner != MPI_COMBINER_NAMED) MPI_Type_free(&type);
}

void free_shape(Shape shape) {
    release_type(shape.type);
    free(shape.offsets);
}

static Shape with_room(Kind kind, int elements) {
    return (Shape){.kind = kind, .count = 1, .offsets = allocate_zeroed(elements, sizeof(int))};
}

static void add_copies(Shape* whole, Shape part, int first_byte, int copies, int bytes_apart) {
    for (int copy = 0; copy < copies; copy++)
        for (int i = 0; i < part.elements; i++)
            whole->offsets[whole->elements++] = first_byte + copy * bytes_apart + part.offsets[i];
}

static Shape finished(Shape whole, Shape part) {
    MPI_Type_commit(&whole.type);
    free_shape(part);
    return whole;
}

Shape one(Kind kind) {
    const MPI_Datatype types[KINDS] = {MPI_INT8_T,    MPI_INT16_T, MPI_INT32_T,         MPI_INT64_T,
                                       MPI_FLOAT,     MPI_DOUBLE,  MPI_C_FLOAT_COMPLEX, MPI_C_DOUBLE_COMPLEX,
                                       MPI_SHORT_INT, MPI_2INT,    MPI_FLOAT_INT,       MPI_LONG_INT,
                                       MPI_DOUBLE_INT};
    Shape shape = with_room(kind, 1);
    shape.type = types[kind];
    shape.elements = 1;
    return shape;
}

static Shape strided_offsets(int count, int length, int stride_bytes, Shape part) {
    const int extent = extent_of(part);
    Shape whole = with_room(part.kind, count * length * part.elements);
    for (int i = 0; i < count; i++) add_copies(&whole, part, i * stride_bytes, length, extent);
    return whole;
}

Shape vector(int count, int length, int stride, Shape part) {
    Shape whole = strided_offsets(count, length, stride * extent_of(part), part);
    MPI_Type_vector(count, length, stride, part.type, &whole.type);
    return finished(whole, part);
}

Shape hvector(int count, int length, int stride_bytes, Shape part) {
    Shape whole = strided_offsets(count, length, stride_bytes, part);
    MPI_Type_create_hvector(count, length, stride_bytes, part.type, &whole.type);
    return finished(whole, part);
}

Shape indexed(int count, const int lengths[], const int places[], Shape part) {
    const int extent = extent_of(part);
    int copies = 0;
    for (int i = 0; i < count; i++) copies += lengths[i];
    Shape whole = with_room(part.kind, copies * part.elements);
    for (int i = 0; i < count; i++) add_copies(&whole, part, places[i] * extent, lengths[i], extent);
    MPI_Type_indexed(count, lengths, places, part.type, &whole.type);
    return finished(whole, part);
}

Shape indexed_block(int count, int length, const int places[], Shape part) {
    const int extent = extent_of(part);
    Shape whole = with_room(part.kind, count * length * part.elements);
    for (int i = 0; i < count; i++) add_copies(&whole, part, places[i] * extent, length, extent);
    MPI_Type_create_indexed_block(count, length, places, part.type, &whole.type);
    return finished(whole, part);
}

Shape subarray(const int sizes[3], const int subsizes[3], Shape part) {
    const int extent = extent_of(part);
    Shape whole = with_room(part.kind, subsizes[0] * subsizes[1] * subsizes[2] * part.elements);
    for (int i = 0; i < subsizes[0]; i++)
        for (int j = 0; j < subsizes[1]; j++)
            add_copies(&whole, part, (i * sizes[1] + j) * sizes[2] * extent, subsizes[2], extent);
    MPI_Type_create_subarray(3, sizes, subsizes, (int[]){0, 0, 0}, MPI_ORDER_C, part.type, &whole.type);
    return finished(whole, part);
}

Shape resized(int extent_bytes, Shape part) {
    Shape whole = strided_offsets(1, 1, 0, part);
    MPI_Type_create_resized(part.type, 0, extent_bytes, &whole.type);
    return finished(whole, part);
}

Shape structure(int count, Shape parts[], int alignment_bytes) {
    MPI_Datatype types[count];
    MPI_Aint places[count], end = 0;
    int lengths[count], elements = 0;
    for (int i = 0; i < count; i++) elements += parts[i].elements;
    Shape whole = with_room(parts[0].kind, elements);
    for (int i = 0; i < count; i++) {
        MPI_Aint lower, extent;
        MPI_Type_get_extent(types[i] = parts[i].type, &lower, &extent);
        lengths[i] = 1;
        places[i] = end;
        add_copies(&whole, parts[i], (int)end, 1, 0);
        end = ((end + lower + extent) / alignment_bytes + 1) * alignment_bytes;
    }
    MPI_Type_create_struct(count, lengths, places, types, &whole.type);
    for (int i = 1; i < count; i++) free_shape(parts[i]);
    return finished(whole, parts[0]);
}

Shape times(int count, Shape part) {
    Shape whole = strided_offsets(1, count, 0, part);
    whole.type = part.type;
    whole.count = count;
    free(part.offsets);
    return whole;
}

Shape shifted(int bytes, Shape part) {
    for (int i = 0; i < part.elements; i++) part.offsets[i] += bytes;
    part.start = bytes;
    return part;
}

Shape dense(Kind kind, int elements) { return times(elements, one(kind)); }

int* random_places(int count, const int lengths[], int length, int gap) {
    int* places = allocate_zeroed(count, sizeof(int));
    for (int i = 1; i < count; i++)
        places[i] = places[i - 1] + (lengths ? lengths[i - 1] : length) + 1 + rand() % gap;
    return places;
}

int* random_lengths(int count, int longest) {
    int* lengths = allocate_zeroed(count, sizeof(int));
    for (int i = 0; i < count; i++) lengths[i] = 1 + rand() % longest;
    return lengths;
}

void shuffle(int count, int values[]) {
    for (int i = count - 1; i > 0; i--) {
        const int other = rand() % (i + 1), value = values[i];
        values[i] = values[other];
        values[other] = value;
    }
}

Shape picks(int count, int length, int gap, Shape part) {
    int* places = random_places(count, NULL, length, gap);
    const Shape whole = indexed_block(count, length, places, part);
    free(places);
    return whole;
}
