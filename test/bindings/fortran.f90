! One program for mpif.h, the mpi module (-DMODULE) and mpi_f08 (-DF08).
#ifdef F08
#define HANDLE(kind) type(kind)
#else
#define HANDLE(kind) integer
#endif

module checks
#if defined F08
  use mpi_f08
#elif defined MODULE
  use mpi
#endif
  implicit none
#if !defined F08 && !defined MODULE
  include 'mpif.h'
#endif
  HANDLE(MPI_Win) :: win, seen_win
  integer :: rank, next, previous, error, seen_code = 0
  integer(MPI_ADDRESS_KIND) :: seen_value = 0, seen_state = 0
  double precision, volatile :: exposed(4) = 0

contains

  subroutine check(condition, what)
    logical, intent(in) :: condition
    character(*), intent(in) :: what
    if (condition) return
    print *, 'FAIL ', what
    call MPI_Abort(MPI_COMM_WORLD, 1, error)
  end subroutine

  subroutine pass(name)
    character(*), intent(in) :: name
    if (rank == 0) print '(2a)', 'PASS ', name
  end subroutine

  function attribute(key)
    integer, intent(in) :: key
    integer(MPI_ADDRESS_KIND) :: attribute
    logical :: found
    call MPI_Win_get_attr(win, key, attribute, found, error)
    if (.not. found) attribute = -1
  end function

  subroutine note_deletion(window, key, value, state, code)
    HANDLE(MPI_Win) :: window
    integer :: key, code
    integer(MPI_ADDRESS_KIND) :: value, state
    seen_win = window
    seen_value = value
    seen_state = state
    code = MPI_SUCCESS
  end subroutine

  subroutine note_error(window, code)
    HANDLE(MPI_Win) :: window
    integer :: code
    seen_win = window
    seen_code = code
  end subroutine

  subroutine the_window_is_served()
    HANDLE(MPI_Info) :: info
    character(MPI_MAX_OBJECT_NAME) :: name
    integer :: length
    logical :: found
    call MPI_Win_get_info(win, info, error)
    call MPI_Info_get_valuelen(info, 'sidewire_version', length, found, error)
    call MPI_Info_free(info, error)
    call check(found, 'the host serves the window')
    call MPI_Win_set_name(win, 'ledger', error)
    call MPI_Win_get_name(win, name, length, error)
    call check(length == 6, 'the length of the name')
#ifndef F08
    ! Open MPI's mpi_f08 never fills the name in.
    call check(name == 'ledger', 'the name')
#endif
    call pass('the_window_is_served')
  end subroutine

  subroutine data_moves()
    double precision, volatile :: sent(2), fetched(2)
    integer(MPI_ADDRESS_KIND), parameter :: second = 1
    HANDLE(MPI_Request) :: request
    sent = [rank + 1, 10]
    call MPI_Win_fence(0, win, error)
    call MPI_Put(sent, 2, MPI_DOUBLE_PRECISION, next, second, 2, MPI_DOUBLE_PRECISION, win, error)
    call MPI_Win_fence(0, win, error)
    call MPI_Accumulate(sent, 2, MPI_DOUBLE_PRECISION, next, second, 2, MPI_DOUBLE_PRECISION, MPI_SUM, win, error)
    call MPI_Win_fence(MPI_MODE_NOSUCCEED, win, error)
    call check(all(exposed == [0, 2 * previous + 2, 20, 0]), 'put and accumulate')
    call MPI_Win_lock(MPI_LOCK_SHARED, next, 0, win, error)
    call MPI_Rget(fetched, 2, MPI_DOUBLE_PRECISION, next, second, 2, MPI_DOUBLE_PRECISION, win, request, error)
    call MPI_Wait(request, MPI_STATUS_IGNORE, error)
    call check(all(fetched == 2 * sent), 'a request')
    call MPI_Win_unlock(next, win, error)
    call pass('data_moves')
  end subroutine

  subroutine attributes_are_integers()
    integer(MPI_ADDRESS_KIND), parameter :: large = 2_MPI_ADDRESS_KIND**40, state = 77
    integer :: key
    call check(attribute(MPI_WIN_BASE) == loc(exposed), 'the base')
    call check(attribute(MPI_WIN_SIZE) == 32, 'the size')
    call check(attribute(MPI_WIN_DISP_UNIT) == 8, 'the displacement unit')
    call check(attribute(MPI_WIN_CREATE_FLAVOR) == MPI_WIN_FLAVOR_CREATE, 'the flavour')
    call check(attribute(MPI_WIN_MODEL) == MPI_WIN_UNIFIED, 'the model')
    call MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, note_deletion, key, state, error)
    call check(attribute(key) == -1, 'an attribute that was never set')
    call MPI_Win_set_attr(win, key, large, error)
    call check(attribute(key) == large, 'a user attribute')
    call MPI_Win_delete_attr(win, key, error)
    call check(seen_value == large .and. seen_state == state, 'the delete callback')
#ifndef COMPONENT
    ! Open MPI's own attributes give the callback a stray handle.
    call check(seen_win == win, 'the window of the delete callback')
#endif
    call MPI_Win_free_keyval(key, error)
    call pass('attributes_are_integers')
  end subroutine

  subroutine a_fortran_handler_is_called()
    HANDLE(MPI_Errhandler) :: handler
    integer :: error_class
    seen_win = MPI_WIN_NULL
    call MPI_Win_create_errhandler(note_error, handler, error)
    call MPI_Win_set_errhandler(win, handler, error)
    call MPI_Errhandler_free(handler, error)
    call MPI_Win_unlock_all(win, error)
    call MPI_Error_class(seen_code, error_class, error)
    call check(seen_win == win .and. error_class == MPI_ERR_RMA_SYNC, 'the error handler')
    call pass('a_fortran_handler_is_called')
  end subroutine

end module

program fortran
  use checks
  implicit none
  integer(MPI_ADDRESS_KIND), parameter :: bytes = 32
  integer :: ranks
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
  next = mod(rank + 1, ranks)
  previous = mod(rank + ranks - 1, ranks)
  call MPI_Win_create(exposed, bytes, 8, MPI_INFO_NULL, MPI_COMM_WORLD, win, error)
  call the_window_is_served()
  call data_moves()
  call attributes_are_integers()
  call a_fortran_handler_is_called()
  call MPI_Win_free(win, error)
  call check(win == MPI_WIN_NULL, 'the freed handle')
  call MPI_Finalize(error)
end program
