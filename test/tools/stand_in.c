// A program with a serial stand-in for MPI, such as solvers ship. Also built as a library.
#include <stdio.h>

int MPI_Init(int* count, char*** words) { return count == NULL && words == NULL ? 0 : 1; }

// Sidewire does not export this name, and the host does.
int MPI_Comm_size(int comm, int* size) {
    *size = comm;
    return 0;
}

int MPI_Allreduce(const int* from, int* to, int count, int type, int op, int comm) {
    *to = *from + count + type + op + comm;
    return 0;
}

int main(void) {
    const int part = 32;
    int sum = 0, size = 0;
    if (MPI_Init(NULL, NULL) != 0 || MPI_Comm_size(1, &size) != 0) return 1;
    if (MPI_Allreduce(&part, &sum, size, 2, 3, 4) != 0) return 1;
    printf("%d by the stand-in\n", sum);
    return fflush(stdout);
}
