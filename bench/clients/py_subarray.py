"""mpi4py client: put, accumulate and get a 2-D patch through a subarray type.

Usage: py_subarray.py [allocate|create]   ("create" exposes a NumPy array)
"""
import sys

import numpy as np
from mpi4py import MPI

N, EDGE, STEPS = 512, 64, 2000

flavour = sys.argv[1] if len(sys.argv) > 1 else "allocate"
comm = MPI.COMM_WORLD
right = (comm.rank + 1) % comm.size

if flavour == "create":
    field = np.empty((N, N))
    win = MPI.Win.Create(field, field.itemsize, comm=comm)
else:
    win = MPI.Win.Allocate(N * N * 8, 8, comm=comm)
    field = np.frombuffer(win.tomemory(), dtype="d").reshape(N, N)
field[:] = 0

patch = MPI.DOUBLE.Create_subarray((N, N), (EDGE, EDGE), (8, 16)).Commit()
target = (0, 1, patch)
data = np.arange(EDGE * EDGE, dtype="d").reshape(EDGE, EDGE)
back = np.empty_like(data)

win.Fence()
win.Put(data, right, target)
win.Fence(MPI.MODE_NOSUCCEED)

start = MPI.Wtime()
win.Lock_all()
for _ in range(STEPS):
    win.Accumulate(data, right, target, MPI.SUM)
    win.Flush(right)
    win.Rget(back, right, target).Wait()
win.Unlock_all()
comm.Barrier()
seconds = MPI.Wtime() - start

expected = np.zeros((N, N))
expected[8:8 + EDGE, 16:16 + EDGE] = (STEPS + 1) * data
win.Lock(comm.rank)
ok = np.array_equal(field, expected) and np.array_equal(back, (STEPS + 1) * data)
win.Unlock(comm.rank)
ok = comm.allreduce(ok, MPI.LAND)
if comm.rank == 0:
    print(f"{'PASS' if ok else 'FAIL'}: {flavour}, {1e6 * seconds / STEPS:.2f} us per step")

patch.Free()
win.Free()
sys.exit(not ok)
