// Every predefined operation on every type that allows it.
#include "model.h"

// 67 elements fill the widest vector of bytes and leave a tail for every width.
enum { COUNT = 67, WINDOW_BYTES = 16 * KIB };

static void every_operation_on_every_type(void) {
    Window window = open_locked_window(WINDOW_BYTES);
    for (const Element* element = all_elements(); element->name; element++) {
        Shape plain = plain_shape(element), spaced = spaced_shape(element, COUNT, 2);
        const Side dense = {&plain, COUNT}, sparse = {&spaced, 1};
        check_transfer(&window, &(Transfer){PUT, MPI_REPLACE, false, element, dense, dense, dense});
        check_transfer(&window, &(Transfer){GET, MPI_NO_OP, false, element, dense, sparse, dense});
        for (const Operation* operation = all_operations(); operation->name; operation++) {
            MPI_Op op = operation->op;
            if (!(operation->groups & element->group)) continue;
            check_transfer(&window, &(Transfer){GET_ACCUMULATE, op, false, element, dense, sparse, dense});
            const Verb verb = op == MPI_NO_OP ? GET_ACCUMULATE : ACCUMULATE;
            check_transfer(&window, &(Transfer){verb, op, false, element, dense, dense, dense});
        }
        free_shape(&plain);
        free_shape(&spaced);
    }
    close_locked_window(&window);
}

// Elements of 6, 12 and 20 bytes do not divide a chunk evenly.
static void long_accumulates_of_awkward_elements(void) {
    MPI_Datatype types[] = {MPI_SHORT_INT, MPI_DOUBLE_INT, MPI_LONG_DOUBLE_INT, MPI_C_LONG_DOUBLE_COMPLEX};
    Window window = open_locked_window(2 * MIB);
    for (int i = 0; i < LENGTH(types); i++) {
        const Element* element = element_of(types[i]);
        Shape plain = plain_shape(element);
        const Side side = {&plain, 50021};
        MPI_Op op = element->group == PAIR ? MPI_MINLOC : MPI_PROD;
        check_transfer(&window, &(Transfer){GET_ACCUMULATE, op, false, element, side, side, side});
        free_shape(&plain);
    }
    close_locked_window(&window);
}

// One element in a slot of its own, so that its neighbours can be checked.
typedef struct {
    _Alignas(16) char bytes[48];
} Slot;

static Slot slot_holding(const Element* element, Value value) {
    Slot slot;
    memset(slot.bytes, 0x5a, sizeof slot.bytes);
    store_value(element, slot.bytes, value);
    return slot;
}

static void check_slot(const Element* element, const char* call, Slot slot, Value expected) {
    CHECK(same_value(load_value(element, slot.bytes), expected), "%s on %s gave a wrong value", call,
          element->name);
    store_value(element, slot.bytes, expected);
    const Slot untouched = slot_holding(element, expected);
    CHECK(memcmp(slot.bytes, untouched.bytes, sizeof slot) == 0, "%s on %s wrote past it", call,
          element->name);
}

static Slot exchange_slot(const Window* window, Slot replacement) {
    const MPI_Aint at = window->starts[next_rank];
    Slot old;
    MPI_Get_accumulate(&replacement, sizeof old, MPI_BYTE, &old, sizeof old, MPI_BYTE, next_rank, at,
                       sizeof old, MPI_BYTE, MPI_REPLACE, window->win);
    MPI_Win_flush(next_rank, window->win);
    return old;
}

static void fetch_and_op_on_every_type(void) {
    Window window = open_locked_window(sizeof(Slot));
    uint64_t key = seed << 32;
    for (const Element* element = all_elements(); element->name; element++) {
        for (const Operation* operation = all_operations(); operation->name; operation++) {
            if (!(operation->groups & element->group)) continue;
            const Value held = sample_value(element, key++), operand = sample_value(element, key++);
            Slot origin = slot_holding(element, operand), result = origin;
            exchange_slot(&window, slot_holding(element, held));
            MPI_Fetch_and_op(&origin, &result, element->type, next_rank, window.starts[next_rank],
                             operation->op, window.win);
            MPI_Win_flush(next_rank, window.win);
            check_slot(element, operation->name, result, held);
            check_slot(element, operation->name, exchange_slot(&window, origin),
                       combine(element, operation->op, held, operand));
        }
    }
    close_locked_window(&window);
}

static void compare_and_swap_on_every_type(void) {
    Window window = open_locked_window(sizeof(Slot));
    for (const Element* element = all_elements(); element->name; element++) {
        if (!(element->group & (C_INTEGER | FORTRAN_INTEGER | LOGICAL | BYTE))) continue;
        for (int matches = 0; matches < 2; matches++) {
            const Value held = {{1, 0}}, replacement = {{element->group == LOGICAL ? 0 : 77, 0}};
            Slot origin = slot_holding(element, replacement), result = origin,
                 compared = slot_holding(element, held);
            if (!matches) compared.bytes[element->fields[0].size - 1] ^= 1;
            exchange_slot(&window, slot_holding(element, held));
            MPI_Compare_and_swap(&origin, &compared, &result, element->type, next_rank,
                                 window.starts[next_rank], window.win);
            MPI_Win_flush(next_rank, window.win);
            check_slot(element, "compare-and-swap", result, held);
            check_slot(element, "compare-and-swap", exchange_slot(&window, origin),
                       matches ? replacement : held);
        }
    }
    close_locked_window(&window);
}

static void contended_maxloc_keeps_the_lowest_index(void) {
    enum { N = 3000 };
    static struct Located {
        double value;
        int index;
    } mine[N];
    Window window = open_locked_window(sizeof mine);
    for (int i = 0; i < N; i++) mine[i] = (struct Located){rank >= i % ranks ? 2 : 1, 70000 + rank};
    MPI_Accumulate(mine, N, MPI_DOUBLE_INT, 0, window.starts[0], N, MPI_DOUBLE_INT, MPI_MAXLOC, window.win);
    settle(&window);
    const struct Located* found = (const struct Located*)window.bytes;
    for (int i = 0; i < N && rank == 0; i++)
        CHECK(found[i].value == 2 && found[i].index == 70000 + i % ranks, "pair %d is (%g, %d)", i,
              found[i].value, found[i].index);
    close_locked_window(&window);
}

int main(int argc, char** argv) {
    const Case cases[] = {
        CASE(every_operation_on_every_type, EACH_PATH, 1),
        CASE(long_accumulates_of_awkward_elements, EACH_PATH, 1),
        CASE(fetch_and_op_on_every_type, EACH_PATH | DYNAMIC_MAPPED, 1),
        CASE(compare_and_swap_on_every_type, EVERY_FLAVOUR, 1),
        CASE(contended_maxloc_keeps_the_lowest_index, EVERY_FLAVOUR, 1),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
