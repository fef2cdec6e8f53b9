// A halo exchange on a periodic 3-D grid, in plain MPI one-sided calls.
//
//   mpicc -O2 halo3d.c -o halo3d
//   mpiexec -n 2 ./halo3d                 # the MPI library alone
//   mpiexec -n 2 sidewire run ./halo3d    # the same program on Sidewire
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum { INNER = 64, SIDE = INNER + 2, FACES = 6, STEPS = 100 };

static double cells[SIDE][SIDE][SIDE];
static int grid[3], position[3];

// One of this rank's outermost layers, and the neighbour's halo layer that mirrors it.
typedef struct {
    int neighbour;
    MPI_Datatype layer, halo;
} Face;

static MPI_Datatype layer_type(int axis, int index) {
    int sizes[] = {SIDE, SIDE, SIDE}, lengths[] = {INNER, INNER, INNER}, starts[] = {1, 1, 1};
    MPI_Datatype type;
    lengths[axis] = 1;
    starts[axis] = index;
    MPI_Type_create_subarray(3, sizes, lengths, starts, MPI_ORDER_C, MPI_DOUBLE, &type);
    MPI_Type_commit(&type);
    return type;
}

static Face make_face(MPI_Comm comm, int axis, bool upper) {
    int below, above;
    MPI_Cart_shift(comm, axis, 1, &below, &above);
    if (upper) return (Face){above, layer_type(axis, INNER), layer_type(axis, 0)};
    return (Face){below, layer_type(axis, 1), layer_type(axis, INNER + 1)};
}

// A cell's value follows from its place in the whole grid, so every rank can check its halo.
static double value_at(const int index[3], int step) {
    double value = step;
    for (int axis = 0; axis < 3; axis++) {
        const int length = grid[axis] * INNER;
        value = value * length + (position[axis] * INNER + index[axis] - 1 + length) % length;
    }
    return value;
}

static int halo_axes(const int index[3]) {
    return (index[0] % (SIDE - 1) == 0) + (index[1] % (SIDE - 1) == 0) + (index[2] % (SIDE - 1) == 0);
}

static void fill_interior(int step) {
    for (int x = 1; x <= INNER; x++)
        for (int y = 1; y <= INNER; y++)
            for (int z = 1; z <= INNER; z++) cells[x][y][z] = value_at((int[]){x, y, z}, step);
}

static long count_wrong_cells(int step) {
    long wrong = 0;
    for (int i = 0; i < SIDE * SIDE * SIDE; i++) {
        const int index[] = {i / (SIDE * SIDE), i / SIDE % SIDE, i % SIDE};
        wrong += cells[index[0]][index[1]][index[2]] != (halo_axes(index) > 1 ? 0 : value_at(index, step));
    }
    return wrong;
}

static void exchange(const Face faces[FACES], MPI_Win win) {
    MPI_Win_fence(MPI_MODE_NOPRECEDE, win);
    for (int i = 0; i < FACES; i++)
        MPI_Put(cells, 1, faces[i].layer, faces[i].neighbour, 0, 1, faces[i].halo, win);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
}

// Sidewire marks the windows that it serves.
static const char* served_by(MPI_Win win) {
    MPI_Info info;
    int length, found;
    MPI_Win_get_info(win, &info);
    MPI_Info_get_valuelen(info, "sidewire_version", &length, &found);
    MPI_Info_free(&info);
    return found ? "Sidewire" : "the MPI library alone";
}

int main(int argc, char** argv) {
    MPI_Comm comm;
    MPI_Win win;
    Face faces[FACES];
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Dims_create(ranks, 3, grid);
    MPI_Cart_create(MPI_COMM_WORLD, 3, grid, (int[]){true, true, true}, false, &comm);
    MPI_Comm_rank(comm, &rank);
    MPI_Cart_coords(comm, rank, 3, position);
    for (int i = 0; i < FACES; i++) faces[i] = make_face(comm, i / 2, i % 2);
    MPI_Win_create(cells, sizeof cells, sizeof(double), MPI_INFO_NULL, comm, &win);

    fill_interior(1);
    exchange(faces, win);
    long wrong = count_wrong_cells(1);
    fill_interior(2);
    MPI_Barrier(comm);
    const double start = MPI_Wtime();
    for (int step = 0; step < STEPS; step++) exchange(faces, win);
    const double seconds = MPI_Wtime() - start;
    wrong += count_wrong_cells(2);

    MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_LONG, MPI_SUM, comm);
    if (rank == 0)
        printf("%9.1f us a halo exchange on %s (%ld wrong cells)\n", seconds / STEPS * 1e6, served_by(win),
               wrong);
    for (int i = 0; i < FACES; i++) {
        MPI_Type_free(&faces[i].layer);
        MPI_Type_free(&faces[i].halo);
    }
    MPI_Win_free(&win);
    MPI_Comm_free(&comm);
    MPI_Finalize();
    return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}
