"""mpi4py loads MPI late and privately, asks for MPI_THREAD_MULTIPLE, and turns errors into exceptions."""

from array import array
from importlib import import_module

MPI = import_module("mpi4py.MPI")


def main() -> None:
    world = MPI.COMM_WORLD
    following, previous = (world.rank + 1) % world.size, (world.rank - 1) % world.size
    exposed, fetched = array("d", [0] * 4), array("d", [0] * 4)
    win = MPI.Win.Create(exposed, exposed.itemsize, comm=world)
    assert win.Get_info().Get("sidewire_version"), "the host serves the window"
    assert win.attrs[1:] == (32, 8) and win.Get_group().size == world.size

    every_other = MPI.DOUBLE.Create_vector(2, 1, 2).Commit()
    win.Fence()
    win.Accumulate(array("d", [world.rank + 1, 7]), following, (1, 1, every_other))
    win.Fence(MPI.MODE_NOSUCCEED)
    assert list(exposed) == [0, previous + 1, 0, 7]

    win.Lock(following, MPI.LOCK_SHARED)
    win.Rget(fetched, following).Wait()
    assert list(fetched) == [0, world.rank + 1, 0, 7]
    try:
        win.Put(fetched, following, 1)
        raise AssertionError("a put outside the window raised nothing")
    except MPI.Exception as error:
        assert error.Get_error_class() == MPI.ERR_RMA_RANGE
    win.Unlock(following)

    deleted: list[str] = []
    key = MPI.Win.Create_keyval(delete_fn=lambda _win, _key, value: deleted.append(value))
    win.Set_attr(key, "ledger")
    assert win.Get_attr(key) == "ledger"
    win.Free()
    assert deleted == ["ledger"]


if __name__ == "__main__":
    main()
