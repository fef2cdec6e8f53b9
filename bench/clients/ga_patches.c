/* Global Arrays client: tasks drawn from a shared counter get a patch of A and
 * accumulate it into B.  The result is checked exactly.
 * Usage: ga_patches [patch edge = 32] [sweeps = 20] */
#include <ga.h>
#include <macdecls.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 1024 };

static double value(int i, int j) { return (double)i * N + j; }

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    GA_Initialize();
    MA_init(C_DBL, 1000000, 1000000);
    int edge = argc > 1 ? atoi(argv[1]) : 32;
    int sweeps = argc > 2 ? atoi(argv[2]) : 20;
    if (edge < 1 || N % edge) GA_Error("patch edge must divide 1024", edge);

    int me = GA_Nodeid(), tiles = N / edge;
    int dims[2] = {N, N}, one = 1, zero = 0, lo[2], hi[2], ld;
    int a = NGA_Create(C_DBL, 2, dims, "A", NULL);
    int b = GA_Duplicate(a, "B");
    int counter = NGA_Create(C_LONG, 1, &one, "counter", NULL);
    double *p, *patch = malloc(sizeof *patch * edge * edge);

    NGA_Distribution(a, me, lo, hi);
    NGA_Access(a, lo, hi, &p, &ld);
    for (int i = lo[0]; i <= hi[0]; i++)
        for (int j = lo[1]; j <= hi[1]; j++) p[(i - lo[0]) * ld + j - lo[1]] = value(i, j);
    NGA_Release_update(a, lo, hi);
    GA_Zero(b);
    GA_Zero(counter);

    double start = MPI_Wtime(), alpha = 1.0;
    long task, tasks = (long)sweeps * tiles * tiles;
    while ((task = NGA_Read_inc(counter, &zero, 1)) < tasks) {
        int plo[2] = {task / tiles % tiles * edge, task % tiles * edge};
        int phi[2] = {plo[0] + edge - 1, plo[1] + edge - 1};
        NGA_Get(a, plo, phi, patch, &edge);
        NGA_Acc(b, plo, phi, patch, &edge, &alpha);
    }
    GA_Sync();
    double seconds = MPI_Wtime() - start;

    long wrong = 0;
    NGA_Access(b, lo, hi, &p, &ld);
    for (int i = lo[0]; i <= hi[0]; i++)
        for (int j = lo[1]; j <= hi[1]; j++) wrong += p[(i - lo[0]) * ld + j - lo[1]] != sweeps * value(i, j);
    NGA_Release(b, lo, hi);
    GA_Lgop(&wrong, 1, "+");
    if (me == 0)
        printf("%s: %ld tasks, %ld wrong, %.2f ms\n", wrong ? "FAIL" : "PASS", tasks, wrong, 1e3 * seconds);

    free(patch);
    GA_Destroy(counter);
    GA_Destroy(b);
    GA_Destroy(a);
    GA_Terminate();
    MPI_Finalize();
    return wrong != 0;
}
