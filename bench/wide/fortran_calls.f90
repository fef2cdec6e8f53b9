! A put (0), get (1) or sum (2) and its flush, through mpif.h, which every library has.
subroutine fortran_transfer(verb, buffer, count, datatype, target, at, window) bind(c)
    use iso_c_binding
    implicit none
    include 'mpif.h'
    integer(c_int), value :: verb, count, datatype, target, window
    integer(c_intptr_t), value :: at
    real(c_double) :: buffer(*)
    integer :: error

    select case (verb)
    case (0)
        call MPI_Put(buffer, count, datatype, target, at, count, datatype, window, error)
    case (1)
        call MPI_Get(buffer, count, datatype, target, at, count, datatype, window, error)
    case (2)
        call MPI_Accumulate(buffer, count, datatype, target, at, count, datatype, MPI_SUM, window, error)
    end select
    call MPI_Win_flush(target, window, error)
end subroutine
