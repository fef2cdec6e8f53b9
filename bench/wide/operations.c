// Every operation on every width, and the fetching and request forms with derived types.
#include "wide.h"

static void time_operation(const char* shape, Verb verb, Operation operation, Transfer transfer) {
    char name[64];
    snprintf(name, sizeof name, "%s_%s%s", operation_names[operation],
             element_kinds[transfer.target.kind]->name, shape);
    transfer.verb = verb;
    transfer.operation = operation;
    time_transfer(name, transfer);
    free_shapes(transfer);
}

static void time_forms(const char* shape, Transfer transfer) {
    const Operation fetching[] = {SUM, REPLACE, NO_OP};
    char name[64];
    transfer.verb = GET_ACC;
    for (int i = 0; i < LENGTH(fetching); i++) {
        transfer.operation = fetching[i];
        snprintf(name, sizeof name, "%s_%s", operation_names[fetching[i]], shape);
        time_transfer(name, transfer);
    }
    transfer.operation = SUM;
    for (transfer.verb = RPUT; transfer.verb <= RGET_ACC; transfer.verb++) time_transfer(shape, transfer);
    free_shapes(transfer);
}

static void operations(void) {
    for (Operation operation = SUM; operation < NO_OP; operation++)
        for (Kind kind = 0; kind < KINDS; kind++)
            if (element_kinds[kind]->loops[operation])
                time_operation("", ACC, operation,
                               alike(dense(kind, vary(16384 / element_kinds[kind]->size))));
    time_operation("_rows", ACC, MAXIMUM, alike(vector(vary(60), vary(20), vary(300), one(FLOAT))));
    time_operation("_rows", ACC, BXOR, from_dense(vector(vary(200), vary(21), vary(100), one(INT8))));
    time_operation("_rows", ACC, MINLOC, alike(vector(vary(100), vary(5), vary(40), one(DOUBLE_INT))));
    time_operation("_list", ACC, PROD, from_dense(picks(vary(1000), 2, 9, one(INT64))));
    time_operation("_list", ACC, MINIMUM, from_dense(picks(vary(1000), 1, 9, one(INT32))));
    time_operation("_one", GET_ACC, MINIMUM, alike(one(INT32)));
    time_operation("_one", GET_ACC, BOR, alike(one(INT64)));
    time_operation("_one", ACC, MAXLOC, alike(one(DOUBLE_INT)));
    time_forms("tile", alike(vector(vary(7), vary(9), vary(150), one(DOUBLE))));
    time_forms("patch", from_dense(vector(vary(40), vary(56), vary(700), one(DOUBLE))));
    time_forms("list", from_dense(picks(vary(800), 2, 10, one(DOUBLE))));
    time_forms("256KiB", alike(dense(DOUBLE, vary(32768))));
}

GROUP(operations, operations, .needs = LOCK_ALL)
