// Builds random nested datatypes, and lists their elements by the standard's definitions.
#include "model.h"

enum { MOST_BLOCKS = 5, MOST_DIMENSIONS = 3, MOST_ELEMENTS = 300 };

static int draw(const Recipe* recipe, int limit) { return random_below(recipe->random, limit); }
static MPI_Aint draw_gap(const Recipe* recipe) { return (MPI_Aint)recipe->grain * draw(recipe, 4); }

// Appends `copies` of a child, one extent apart.
static void place(Shape* shape, const Shape* child, MPI_Aint at, int copies) {
    const size_t total = shape->elements + (size_t)copies * child->elements;
    MPI_Aint* offsets = realloc(shape->offsets, (total + 1) * sizeof *offsets);
    CHECK(offsets, "no memory for %zu offsets", total);
    shape->offsets = offsets;
    for (int copy = 0; copy < copies; copy++, at += child->extent) {
        if (shape->elements == 0 || at + child->low < shape->low) shape->low = at + child->low;
        if (shape->elements == 0 || at + child->high > shape->high) shape->high = at + child->high;
        for (int i = 0; i < child->elements; i++) offsets[shape->elements++] = at + child->offsets[i];
    }
}

// Hosts pad extents in their own ways, so the extent alone is taken from the host.
static void measure(Shape* shape) {
    MPI_Aint lower_bound;
    MPI_Type_get_extent(shape->type, &lower_bound, &shape->extent);
}

static void resize(Shape* shape, MPI_Aint lower_bound, MPI_Aint extent) {
    MPI_Datatype inner = shape->type;
    MPI_Type_create_resized(inner, lower_bound, extent, &shape->type);
    MPI_Type_free(&inner);
    shape->extent = extent;
}

static Shape finished(Shape shape) {
    measure(&shape);
    if (shape.extent < shape.high - shape.low) resize(&shape, shape.low, shape.high - shape.low);
    MPI_Type_commit(&shape.type);
    return shape;
}

Shape plain_shape(const Element* element) {
    Shape shape = {.type = element->type, .elements = 1, .offsets = allocate_zeroed(1, sizeof(MPI_Aint))};
    measure(&shape);
    shape.high = shape.extent;
    return shape;
}

Shape spaced_shape(const Element* element, int count, int stride) {
    Shape shape = {0}, child = plain_shape(element);
    MPI_Type_vector(count, 1, stride, child.type, &shape.type);
    for (int i = 0; i < count; i++) place(&shape, &child, child.extent * stride * i, 1);
    free_shape(&child);
    return finished(shape);
}

void free_shape(Shape* shape) {
    int integers, addresses, types, combiner;
    MPI_Type_get_envelope(shape->type, &integers, &addresses, &types, &combiner);
    if (types > 0) MPI_Type_free(&shape->type);
    free(shape->offsets);
}

static Shape make_vector(const Recipe* recipe, Constructor kind, const Shape* child) {
    Shape shape = {0};
    const int count = 1 + draw(recipe, 6), length = 1 + draw(recipe, draw(recipe, 4) ? 3 : 20);
    // Open MPI reads a stride of -1 byte as "one extent", so backward strides always leave a gap.
    const int sign = draw(recipe, 4) ? 1 : -1, stride = sign * (length + draw(recipe, 3) + (sign < 0));
    const MPI_Aint bytes = stride * child->extent + (kind == HVECTOR ? sign * draw_gap(recipe) : 0);
    if (kind == VECTOR)
        MPI_Type_vector(count, length, stride, child->type, &shape.type);
    else
        MPI_Type_create_hvector(count, length, bytes, child->type, &shape.type);
    for (int i = 0; i < count; i++) place(&shape, child, i * bytes, length);
    return shape;
}

// Blocks lie in memory in another order than they are listed; some are empty, some below zero.
static Shape make_blocks(const Recipe* recipe, Constructor kind, const Shape* child, int depth) {
    Shape shape = {0}, other = kind == STRUCT ? random_shape(recipe, depth - 1) : *child;
    const bool equal = kind == INDEXED_BLOCK || kind == HINDEXED_BLOCK;
    const bool in_bytes = kind != INDEXED && kind != INDEXED_BLOCK;
    const int count = 1 + draw(recipe, MOST_BLOCKS), length = 1 + draw(recipe, 3),
              first = draw(recipe, count);
    int lengths[MOST_BLOCKS], indices[MOST_BLOCKS];
    MPI_Aint bytes[MOST_BLOCKS], end = child->low - child->extent * draw(recipe, 3);
    MPI_Datatype types[MOST_BLOCKS];
    for (int placed = 0; placed < count; placed++) {
        const int i = (first + placed) % count;
        const Shape* part = i % 2 ? &other : child;
        lengths[i] = equal || i == 0 ? length : draw(recipe, 4);
        bytes[i] = end - part->low + (in_bytes ? draw_gap(recipe) : part->extent * draw(recipe, 3));
        indices[i] = (int)(bytes[i] / part->extent);
        types[i] = part->type;
        end = bytes[i] + part->low + lengths[i] * part->extent;
    }
    for (int i = 0; i < count; i++) place(&shape, i % 2 ? &other : child, bytes[i], lengths[i]);
    if (kind == INDEXED) MPI_Type_indexed(count, lengths, indices, child->type, &shape.type);
    if (kind == HINDEXED) MPI_Type_create_hindexed(count, lengths, bytes, child->type, &shape.type);
    if (kind == INDEXED_BLOCK)
        MPI_Type_create_indexed_block(count, length, indices, child->type, &shape.type);
    if (kind == HINDEXED_BLOCK)
        MPI_Type_create_hindexed_block(count, length, bytes, child->type, &shape.type);
    if (kind == STRUCT) MPI_Type_create_struct(count, lengths, bytes, types, &shape.type);
    if (kind == STRUCT) free_shape(&other);
    return shape;
}

// A part of an array: bit i of chosen[d] says whether it holds index i of dimension d.
typedef struct {
    int dimensions, order;
    int sizes[MOST_DIMENSIONS];
    unsigned chosen[MOST_DIMENSIONS];
} ArrayPart;

static ArrayPart draw_array(const Recipe* recipe) {
    ArrayPart part = {.dimensions = 1 + draw(recipe, MOST_DIMENSIONS)};
    part.order = draw(recipe, 2) ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
    for (int d = 0; d < part.dimensions; d++) part.sizes[d] = 1 + draw(recipe, 18 / part.dimensions);
    return part;
}

static void place_array(Shape* shape, const Shape* child, const ArrayPart* part) {
    int cells = 1;
    for (int d = 0; d < part->dimensions; d++) cells *= part->sizes[d];
    for (int cell = 0; cell < cells; cell++) {
        bool inside = true;
        for (int step = 0, rest = cell; step < part->dimensions; step++) {
            const int d = part->order == MPI_ORDER_C ? part->dimensions - 1 - step : step;
            inside &= part->chosen[d] >> rest % part->sizes[d] & 1;
            rest /= part->sizes[d];
        }
        if (inside) place(shape, child, cell * child->extent, 1);
    }
}

static Shape make_subarray(const Recipe* recipe, const Shape* child) {
    Shape shape = {0};
    ArrayPart part = draw_array(recipe);
    int lengths[MOST_DIMENSIONS], starts[MOST_DIMENSIONS];
    for (int d = 0; d < part.dimensions; d++) {
        starts[d] = draw(recipe, part.sizes[d]);
        lengths[d] = 1 + draw(recipe, part.sizes[d] - starts[d]);
        part.chosen[d] = ((1U << lengths[d]) - 1) << starts[d];
    }
    MPI_Type_create_subarray(part.dimensions, part.sizes, lengths, starts, part.order, child->type,
                             &shape.type);
    place_array(&shape, child, &part);
    return shape;
}

static Shape make_darray(const Recipe* recipe, const Shape* child) {
    static const int kinds[] = {MPI_DISTRIBUTE_NONE, MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC};
    Shape shape = {0};
    ArrayPart part = draw_array(recipe);
    int distributions[MOST_DIMENSIONS], arguments[MOST_DIMENSIONS], grid[MOST_DIMENSIONS];
    int processes = 1, process = 0;
    for (int d = 0; d < part.dimensions; d++) {
        distributions[d] = kinds[draw(recipe, 3)];
        grid[d] = distributions[d] == MPI_DISTRIBUTE_NONE ? 1 : 1 + draw(recipe, 3);
        const int usual =
            distributions[d] == MPI_DISTRIBUTE_CYCLIC ? 1 : (part.sizes[d] + grid[d] - 1) / grid[d];
        const int block = usual + (distributions[d] == MPI_DISTRIBUTE_NONE ? 0 : draw(recipe, 3));
        const int coordinate = draw(recipe, grid[d]);
        arguments[d] = block == usual ? MPI_DISTRIBUTE_DFLT_DARG : block;
        for (int i = 0; i < part.sizes[d]; i++) part.chosen[d] |= (i / block % grid[d] == coordinate) << i;
        processes *= grid[d];
        process = process * grid[d] + coordinate;
    }
    MPI_Type_create_darray(processes, process, part.dimensions, part.sizes, distributions, arguments, grid,
                           part.order, child->type, &shape.type);
    place_array(&shape, child, &part);
    return shape;
}

// The columns of a matrix, as a transpose lists them.
static Shape make_interleaved(const Recipe* recipe, const Shape* child) {
    Shape shape = {0}, column = {0};
    const int rows = 2 + draw(recipe, 10), columns = 2 + draw(recipe, 10), pitch = columns + draw(recipe, 2);
    MPI_Type_vector(rows, 1, pitch, child->type, &column.type);
    for (int row = 0; row < rows; row++) place(&column, child, child->extent * pitch * row, 1);
    resize(&column, 0, child->extent);
    MPI_Type_contiguous(columns, column.type, &shape.type);
    place(&shape, &column, 0, columns);
    free_shape(&column);
    return shape;
}

static Shape make_copies(const Recipe* recipe, Constructor kind, const Shape* child) {
    Shape shape = {0};
    const int count = kind == CONTIGUOUS ? 1 + draw(recipe, 9) : 1;
    const MPI_Aint lower_bound = child->low - draw_gap(recipe);
    const MPI_Aint extent = child->high - child->low + draw_gap(recipe);
    if (kind == CONTIGUOUS) MPI_Type_contiguous(count, child->type, &shape.type);
    if (kind == RESIZED) MPI_Type_create_resized(child->type, lower_bound, extent, &shape.type);
    if (kind == DUPLICATE) MPI_Type_dup(child->type, &shape.type);
    place(&shape, child, 0, count);
    return shape;
}

static Shape make(const Recipe* recipe, Constructor kind, const Shape* child, int depth) {
    switch (kind) {
        case CONTIGUOUS:
        case RESIZED:
        case DUPLICATE: return make_copies(recipe, kind, child);
        case VECTOR:
        case HVECTOR: return make_vector(recipe, kind, child);
        case SUBARRAY: return make_subarray(recipe, child);
        case DARRAY: return make_darray(recipe, child);
        case INTERLEAVED: return make_interleaved(recipe, child);
        default: return make_blocks(recipe, kind, child, depth);
    }
}

Shape constructed_shape(const Recipe* recipe, Constructor outermost, int depth) {
    for (;;) {
        Shape child = random_shape(recipe, depth - 1);
        Shape shape = make(recipe, outermost, &child, depth);
        free_shape(&child);
        if (shape.elements > 0 && shape.elements <= MOST_ELEMENTS) return finished(shape);
        free_shape(&shape);
    }
}

Shape random_shape(const Recipe* recipe, int depth) {
    if (depth == 0) return plain_shape(recipe->element);
    return constructed_shape(recipe, draw(recipe, CONSTRUCTORS), depth);
}
