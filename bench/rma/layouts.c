// The benchmark's shapes, each as a datatype and as a list of offsets to check it by.
#include "bench.h"

// A record is eight doubles, of which the first three and the sixth are used.
enum { RECORD = 8, HEAD_LENGTH = 3, TAIL_START = 5 };

static void add_run(Layout* layout, int start, int length) {
    for (int i = 0; i < length; i++) layout->offsets[layout->elements++] = start + i;
}

static void add_listed_block(Layout* layout, int i) {
    const int end = i ? layout->starts[i - 1] + layout->lengths[i - 1] : 0;
    layout->starts[i] = end + 1 + rand() % layout->pitch;
    layout->lengths[i] = layout->kind == PICKS ? layout->length : 1 + rand() % layout->length;
    add_run(layout, layout->starts[i], layout->lengths[i]);
}

static void add_item(Layout* layout, int i) {
    const int pitch = layout->pitch;
    switch (layout->kind) {
        case RUN: add_run(layout, i, 1); break;
        case ROWS: add_run(layout, i * pitch, layout->length); break;
        case BOX:
            for (int j = 0; j < layout->length; j++) add_run(layout, (i * pitch + j) * pitch, layout->depth);
            break;
        case COLUMNS:
            for (int j = 0; j < layout->length; j++) add_run(layout, j * pitch + i, 1);
            break;
        case RECORDS:
            add_run(layout, i * RECORD, HEAD_LENGTH);
            add_run(layout, i * RECORD + TAIL_START, 1);
            break;
        case PICKS:
        case RAGGED: add_listed_block(layout, i); break;
    }
}

Layout make_layout(LayoutKind kind, int count, int length, int depth, int pitch) {
    Layout layout = {.kind = kind, .count = count, .length = length, .depth = depth, .pitch = pitch};
    layout.starts = allocate_zeroed(count, sizeof(int));
    layout.lengths = allocate_zeroed(count, sizeof(int));
    layout.offsets = allocate_zeroed(DOUBLES, sizeof(int));
    for (int i = 0; i < count; i++) add_item(&layout, i);
    return layout;
}

// Takes `part` over.
static MPI_Datatype repeated(MPI_Datatype part, int count, int doubles_apart) {
    MPI_Datatype item, type;
    MPI_Type_create_resized(part, 0, doubles_apart * (MPI_Aint)sizeof(double), &item);
    MPI_Type_contiguous(count, item, &type);
    MPI_Type_free(&part);
    MPI_Type_free(&item);
    return type;
}

MPI_Datatype make_type(const Layout* layout) {
    const int count = layout->count, length = layout->length, pitch = layout->pitch;
    MPI_Datatype type = MPI_DATATYPE_NULL;
    switch (layout->kind) {
        case RUN: MPI_Type_contiguous(count, MPI_DOUBLE, &type); break;
        case ROWS: MPI_Type_vector(count, length, pitch, MPI_DOUBLE, &type); break;
        case PICKS: MPI_Type_create_indexed_block(count, length, layout->starts, MPI_DOUBLE, &type); break;
        case RAGGED: MPI_Type_indexed(count, layout->lengths, layout->starts, MPI_DOUBLE, &type); break;
        case BOX:
            MPI_Type_create_subarray(3, (int[]){pitch, pitch, pitch}, (int[]){count, length, layout->depth},
                                     (int[]){0, 0, 0}, MPI_ORDER_C, MPI_DOUBLE, &type);
            break;
        case RECORDS:
            MPI_Type_create_struct(2, (int[]){HEAD_LENGTH, 1}, (MPI_Aint[]){0, TAIL_START * sizeof(double)},
                                   (MPI_Datatype[]){MPI_DOUBLE, MPI_DOUBLE}, &type);
            type = repeated(type, count, RECORD);
            break;
        case COLUMNS:
            MPI_Type_vector(length, 1, pitch, MPI_DOUBLE, &type);
            type = repeated(type, count, 1);
            break;
    }
    MPI_Type_commit(&type);
    return type;
}
