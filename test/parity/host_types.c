// What hosts accumulate and swap beyond the standard, and beyond the headers that Sidewire was built with.
#include <wchar.h>

#include "support.h"

#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

// MPICH 4 and MVAPICH have the name, but give its derived types no size.
#if defined(MPIX_C_FLOAT16) && (defined(OPEN_MPI) || MPI_VERSION >= 5)
#define HAS_FLOAT16
#endif

enum { COUNT = 37, WINDOW_BYTES = KIB };

static bool host_is(const char* name) {
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    MPI_Get_library_version(version, &length);
    return strncmp(version, name, strlen(name)) == 0;
}

static bool built_on_mpich(void) { return !host_is("Open MPI") && !host_is("Intel"); }

static void write_target(const Window* window, const void* bytes, int length) {
    MPI_Put(bytes, length, MPI_BYTE, next_rank, 0, length, MPI_BYTE, window->win);
    MPI_Win_flush(next_rank, window->win);
}

static void read_target(const Window* window, void* bytes, int length) {
    MPI_Win_flush(next_rank, window->win);
    MPI_Get(bytes, length, MPI_BYTE, next_rank, 0, length, MPI_BYTE, window->win);
    MPI_Win_flush(next_rank, window->win);
}

// The three values are the bits of an element of up to eight bytes.
static void check_reduction(const Window* window, MPI_Datatype type, MPI_Op op, uint64_t held,
                            uint64_t operand, uint64_t expected) {
    char before[8 * COUNT], operands[8 * COUNT], after[8 * COUNT], name[MPI_MAX_OBJECT_NAME];
    int size, length;
    MPI_Type_size(type, &size);
    MPI_Type_get_name(type, name, &length);
    for (int i = 0; i < COUNT; i++)
        memcpy(before + i * size, &held, size), memcpy(operands + i * size, &operand, size);
    write_target(window, before, COUNT * size);
    uint64_t fetched = 0;
    MPI_Datatype odd_ones = strided_type(COUNT / 2, 2, type);
    MPI_Fetch_and_op(operands, &fetched, type, next_rank, 0, op, window->win);
    MPI_Accumulate(operands, COUNT / 2, type, next_rank, size, 1, odd_ones, op, window->win);
    MPI_Accumulate(operands, 1, odd_ones, next_rank, 2 * size, 1, odd_ones, op, window->win);
    MPI_Type_free(&odd_ones);
    read_target(window, after, COUNT * size);
    CHECK_EQUAL(fetched, held);
    for (int i = 0; i < COUNT; i++)
        CHECK(memcmp(after + i * size, &expected, size) == 0, "element %d of %s is wrong", i, name);
}

#ifdef HAS_FLOAT16
static void sixteen_bit_floats(void) {
    Window window = open_locked_window(WINDOW_BYTES);
    enum { TWO = 0x4000, MINUS_THREE = 0xc200, MINUS_ONE = 0xbc00, MINUS_SIX = 0xc600 };
    check_reduction(&window, MPIX_C_FLOAT16, MPI_SUM, TWO, MINUS_THREE, MINUS_ONE);
    check_reduction(&window, MPIX_C_FLOAT16, MPI_PROD, TWO, MINUS_THREE, MINUS_SIX);
    check_reduction(&window, MPIX_C_FLOAT16, MPI_MIN, MINUS_ONE, MINUS_THREE, MINUS_THREE);
#ifdef MPIX_C_SHORT_FLOAT_COMPLEX
    check_reduction(&window, MPIX_C_SHORT_FLOAT_COMPLEX, MPI_PROD, 0x3c003c00, 0x3c003c00, 0x40000000);
#endif
#if defined(MPIX_BFLOAT16) && !defined(MPI_ABI)
    // Intel's run-time comes with no header, and has a handle of its own.
    check_reduction(&window, host_is("Intel") ? 0x4c000247 : MPIX_BFLOAT16, MPI_SUM, 0x4000, 0xc040, 0xbf80);
    if (!host_is("Intel")) {
        check_reduction(&window, MPI_REAL2, MPI_SUM, 0x4000, 0xc200, 0xbc00);
        check_reduction(&window, MPI_COMPLEX4, MPI_PROD, 0x3c003c00, 0x3c003c00, 0x40000000);
    }
#endif
    close_locked_window(&window);
}
#endif

#ifdef MPI_LOGICAL8
static void sized_logicals(void) {
    Window window = open_locked_window(WINDOW_BYTES);
    const MPI_Datatype types[] = {MPI_LOGICAL2, MPI_LOGICAL4, MPI_LOGICAL8, MPI_LOGICAL1};
    for (int i = 0; i < LENGTH(types) - host_is("Intel"); i++) {
        check_reduction(&window, types[i], MPI_LOR, 0, 1, 1);
        check_reduction(&window, types[i], MPI_LAND, 1, 0, 0);
    }
    close_locked_window(&window);
}
#endif

static void operations_that_the_standard_leaves_out(void) {
    Window window = open_locked_window(WINDOW_BYTES);
    check_reduction(&window, MPI_CHAR, MPI_MAX, 3, 0xfc, (char)0xfc < 0 ? 3 : 0xfc);
    check_reduction(&window, MPI_CHARACTER, MPI_MAX, 3, 0xfc,
                    host_is("Open MPI") || (char)0xfc > 0 ? 0xfc : 3);
    if (!host_is("Intel")) {
        check_reduction(&window, MPI_BYTE, MPI_SUM, 200, 100, 44);
        check_reduction(&window, MPI_BYTE, MPI_LAND, 2, 4, 1);
    }
    if (!host_is("Open MPI")) check_reduction(&window, MPI_FLOAT, MPI_LXOR, 0, 0x40e00000, 0x3f800000);
    if (built_on_mpich()) {
        check_reduction(&window, MPI_WCHAR, MPI_SUM, 70000, 1, 70001);
        check_reduction(&window, MPI_C_BOOL, MPI_MAX, 0, 1, 1);
        check_reduction(&window, MPI_LOGICAL, MPI_BOR, 0, 1, 1);
        check_reduction(&window, MPI_2REAL, MPI_SUM, 0x3f80000040000000, 0x3f80000040000000,
                        0x4000000040800000);
    } else {
        const wchar_t letter = 1;
        MPI_Win_set_errhandler(window.win, MPI_ERRORS_RETURN);
        CHECK_EQUAL(
            class_of(MPI_Accumulate(&letter, 1, MPI_WCHAR, next_rank, 0, 1, MPI_WCHAR, MPI_SUM, window.win)),
            MPI_ERR_OP);
    }
    close_locked_window(&window);
}

// Adds `count` of `type` to two longs. Open MPI refuses that.
static void check_unlike_origin(const Window* window, const void* origin, int count, MPI_Datatype type) {
    long values[2] = {-1, 255}, old[2];
    write_target(window, values, sizeof values);
    const int code = MPI_Get_accumulate(origin, count, type, old, 2, MPI_LONG, next_rank, 0, 2, MPI_LONG,
                                        MPI_SUM, window->win);
    read_target(window, values, sizeof values);
    CHECK_EQUAL(code == MPI_SUCCESS, !host_is("Open MPI"));
    CHECK_EQUAL(values[0], code == MPI_SUCCESS ? 0 : -1);
    CHECK_EQUAL(values[1], code == MPI_SUCCESS ? 256 : 255);
}

static void an_origin_of_another_type(void) {
    Window window = open_locked_window(WINDOW_BYTES);
    const long ones[2] = {1, 1};
    char spaced[2 * sizeof ones];
    for (size_t i = 0; i < sizeof spaced; i++) spaced[i] = i % 2 ? 0x5a : ((const char*)ones)[i / 2];
    MPI_Datatype every_other_byte = strided_type(sizeof ones, 2, MPI_BYTE);
    MPI_Win_set_errhandler(window.win, MPI_ERRORS_RETURN);
    check_unlike_origin(&window, ones, 2, MPI_UNSIGNED_LONG);
    check_unlike_origin(&window, ones, sizeof ones, MPI_BYTE);
    check_unlike_origin(&window, spaced, 1, every_other_byte);
    CHECK(MPI_Accumulate(ones, 7, MPI_BYTE, next_rank, 0, 1, MPI_LONG, MPI_SUM, window.win) != MPI_SUCCESS,
          "part of an element was added");
    MPI_Type_free(&every_other_byte);
    close_locked_window(&window);
}

// Only Open MPI takes these types.
static void check_swap(const Window* window, MPI_Datatype type) {
    const int64_t held = 0x4000000040000000, replacement = 0x4100000041000000;
    int size;
    MPI_Type_size(type, &size);
    for (int matches = 0; matches < 2; matches++) {
        int64_t compared = held, old = 0, now = 0;
        ((char*)&compared)[size - 1] ^= !matches;
        write_target(window, &held, sizeof held);
        const int code = MPI_Compare_and_swap(&replacement, &compared, &old, type, next_rank, 0, window->win);
        read_target(window, &now, sizeof now);
        CHECK_EQUAL(class_of(code), host_is("Open MPI") ? MPI_SUCCESS : MPI_ERR_TYPE);
        const bool swapped = matches && code == MPI_SUCCESS;
        CHECK(memcmp(&now, swapped ? &replacement : &held, size) == 0, "a swap of %d bytes went wrong", size);
        CHECK(code != MPI_SUCCESS || memcmp(&old, &held, size) == 0, "a swap fetched a wrong value");
    }
}

static void swaps_of_floats_and_derived_types(void) {
    Window window = open_locked_window(WINDOW_BYTES);
    MPI_Datatype derived[3];
    MPI_Type_create_resized(MPI_INT, 0, 16, &derived[0]);
    MPI_Type_dup(MPI_INT, &derived[1]);
    MPI_Type_contiguous(2, MPI_INT, &derived[2]);
    MPI_Win_set_errhandler(window.win, MPI_ERRORS_RETURN);
    check_swap(&window, MPI_FLOAT);
    check_swap(&window, MPI_DOUBLE);
    check_swap(&window, MPI_2INT);
    for (int i = 0; i < LENGTH(derived); i++) check_swap(&window, derived[i] = committed(derived[i]));
    const int operands[2] = {1, 2};
    int old[2];
    CHECK_EQUAL(class_of(MPI_Fetch_and_op(operands, old, derived[2], next_rank, 0, MPI_SUM, window.win)),
                host_is("Open MPI") ? MPI_SUCCESS : MPI_ERR_TYPE);
    close_locked_window(&window);
    for (int i = 0; i < LENGTH(derived); i++) MPI_Type_free(&derived[i]);
}

// MPI_Reduce is the host's.
static void an_allreduce_takes_what_the_hosts_reduce_does(void) {
    const unsigned char mine = 100;
    unsigned char ours = 0, hosts = 0;
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    const int expected = class_of(MPI_Reduce(&mine, &hosts, 1, MPI_BYTE, MPI_SUM, 0, comm));
    CHECK_EQUAL(class_of(MPI_Allreduce(&mine, &ours, 1, MPI_BYTE, MPI_SUM, comm)), expected);
    if (rank == 0) CHECK_EQUAL(ours, hosts);
    MPI_Comm_free(&comm);
}

int main(int argc, char** argv) {
    const Case cases[] = {
#ifdef HAS_FLOAT16
        CASE(sixteen_bit_floats, EACH_PATH, 1),
#endif
#ifdef MPI_LOGICAL8
        CASE(sized_logicals, EACH_PATH, 1),
#endif
        CASE(operations_that_the_standard_leaves_out, EACH_PATH, 1),
        CASE(an_origin_of_another_type, EACH_PATH, 1),
        CASE(swaps_of_floats_and_derived_types, EACH_PATH, 1),
        CASE(an_allreduce_takes_what_the_hosts_reduce_does, ONCE, 2),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
