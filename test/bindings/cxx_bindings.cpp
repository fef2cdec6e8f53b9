// Window callbacks of the MPI:: bindings, which MPI-3 removed and most hosts still ship.
#undef OMPI_SKIP_MPICXX
#undef MPICH_SKIP_MPICXX
#pragma GCC diagnostic ignored "-Wcast-function-type"  // in Open MPI's headers
#include "support.h"

namespace {

MPI_Win heard_window;
int heard_code;

void hear(MPI::Win& win, int* code, ...) {
    heard_window = win;
    heard_code = *code;
}

void an_error_handler_gets_an_object() {
    Window window = open_window(8);
    MPI::Win win(window.win);
    MPI::Errhandler handler = MPI::Win::Create_errhandler(hear);
    win.Set_errhandler(handler);
    handler.Free();
    win.Call_errhandler(MPI_ERR_OTHER);
    CHECK(heard_window == window.win && heard_code == MPI_ERR_OTHER, "the handler was not told");
    close_window(&window);
}

void an_error_may_be_thrown() {
    Window window = open_window(8);
    MPI::Win win(window.win);
    int thrown = MPI_SUCCESS;
    win.Set_errhandler(MPI::ERRORS_THROW_EXCEPTIONS);
    try {
        win.Lock(MPI::LOCK_SHARED, ranks, 0);
    } catch (MPI::Exception& error) {
        thrown = error.Get_error_class();
    }
#ifdef OPEN_MPI
    if (thrown == MPI_SUCCESS) thrown = class_of(MPI::mpi_errno);  // It may be built without exceptions.
#endif
    CHECK_EQUAL(thrown, MPI_ERR_RANK);
    close_window(&window);
}

int copy_nothing(const MPI::Win&, int, void*, void*, void*, bool& copied) {
    copied = false;
    return MPI_SUCCESS;
}

int note_deletion(MPI::Win& win, int /*key*/, void* value, void* state) {
    *static_cast<MPI_Win*>(value) = win;
    ++*static_cast<int*>(state);
    return MPI_SUCCESS;
}

void a_deleter_gets_an_object() {
    Window window = open_window(8);
    MPI::Win win(window.win);
    MPI_Win deleted_from = MPI_WIN_NULL;
    int deletions = 0;
    int key = MPI::Win::Create_keyval(copy_nothing, note_deletion, &deletions);
    win.Set_attr(key, &deleted_from);
    win.Delete_attr(key);
    CHECK(deletions == 1 && deleted_from == window.win, "the deleter was not told");
    MPI::Win::Free_keyval(key);
    close_window(&window);
}

}  // namespace

int main(int argc, char** argv) {
    const Case cases[] = {
        CASE(an_error_handler_gets_an_object, ONCE, 1),
        CASE(an_error_may_be_thrown, ONCE, 1),
        CASE(a_deleter_gets_an_object, ONCE, 1),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
