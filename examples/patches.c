// A matrix spread over the ranks, in the manner of Global Arrays: each rank draws tiles from a shared
// counter, gets the tile of A, and adds twice that to B.
//
//     mpicc patches.c $(pkg-config --cflags --libs sidewire) -o patches
//     mpiexec -n 4 sidewire run ./patches

#include <sidewire.h>
#include <stdio.h>

enum { ROWS_PER_RANK = 256, COLUMNS = 1024, TILE = 16, SWEEPS = 20 };

typedef struct {
    double a[ROWS_PER_RANK][COLUMNS];
    double b[ROWS_PER_RANK][COLUMNS];
    long next_task;
} Part;

static long draw_task(MPI_Win win) {
    const long one = 1;
    long task = 0;
    MPI_Fetch_and_op(&one, &task, MPI_LONG, 0, 2 * sizeof(double[ROWS_PER_RANK][COLUMNS]), MPI_SUM, win);
    MPI_Win_flush(0, win);
    return task;
}

static void add_tile(long tile, MPI_Win win) {
    const int counts[] = {TILE * sizeof(double), TILE};
    const int tile_stride = TILE * sizeof(double);
    const int matrix_stride = COLUMNS * sizeof(double);
    const long row = tile / (COLUMNS / TILE) * TILE;
    const int owner = (int)(row / ROWS_PER_RANK);
    const MPI_Aint in_a =
        (row % ROWS_PER_RANK * COLUMNS + tile % (COLUMNS / TILE) * TILE) * (MPI_Aint)sizeof(double);
    const MPI_Aint in_b = in_a + (MPI_Aint)sizeof(double[ROWS_PER_RANK][COLUMNS]);
    const double scale = 2;
    double values[TILE][TILE];

    sidewire_get_strided(values, &tile_stride, in_a, &matrix_stride, counts, 1, owner, win);
    MPI_Win_flush_local(owner, win);
    sidewire_accumulate_strided(MPI_DOUBLE, &scale, values, &tile_stride, in_b, &matrix_stride, counts, 1,
                                owner, win);
    MPI_Win_flush_local(owner, win);
}

int main(int argc, char** argv) {
    int rank = 0, ranks = 0;
    Part* part = NULL;
    MPI_Win win;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Win_allocate(sizeof *part, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &part, &win);
    MPI_Win_lock_all(0, win);
    part->next_task = 0;
    for (int i = 0; i < ROWS_PER_RANK; i++)
        for (int j = 0; j < COLUMNS; j++) part->a[i][j] = rank + i * j, part->b[i][j] = 0;
    MPI_Win_sync(win);
    MPI_Barrier(MPI_COMM_WORLD);

    const long tiles = (long)ranks * (ROWS_PER_RANK / TILE) * (COLUMNS / TILE);
    const double start = MPI_Wtime();
    for (long task; (task = draw_task(win)) < SWEEPS * tiles;) add_tile(task % tiles, win);
    MPI_Win_flush_all(win);
    MPI_Barrier(MPI_COMM_WORLD);
    const double seconds = MPI_Wtime() - start;

    int wrong = 0;
    MPI_Win_sync(win);
    for (int i = 0; i < ROWS_PER_RANK; i++)
        for (int j = 0; j < COLUMNS; j++) wrong += part->b[i][j] != 2 * SWEEPS * part->a[i][j];
    MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0)
        printf("%d wrong values, %.2f us a tile\n", wrong, 1e6 * seconds / (double)(SWEEPS * tiles));
    MPI_Win_unlock_all(win);
    MPI_Win_free(&win);
    MPI_Finalize();
    return wrong != 0;
}
