// Seeded random programs: legal mixes of flavours, epochs, datatypes, operations and threads.
//
// Every rank draws the whole program and applies it, step by step, to a model of all the windows.
// A window is cut into zones, and each zone has for one epoch a role that makes its outcome certain.
#include "model.h"

enum { ZONES = 4, ZONE_BYTES = 24 * KIB, MOST_STEPS = 40, EPOCHS = 12 };
// After the zones, a byte counts the exclusive locks. Only the lock keeps its updates apart.
enum { LOCK_COUNT = ZONES * ZONE_BYTES, WINDOW_BYTES = LOCK_COUNT + 8 };

typedef enum {
    READ,       // Anyone reads.
    COMMUTING,  // Anyone accumulates, all with one operation whose order does not matter.
    ORDERED,    // One thread uses any accumulate-class call, and these keep their order.
    PRIVATE,    // One thread uses any call and flushes each; once only, in an active epoch.
    ROLES
} Role;

// In LOCK_IN_TURN each step has a lock of its own, so some threads lock and unlock while others flush.
typedef enum { FENCE, POST_START, LOCK_ALL, LOCK_EACH_SHARED, LOCK_IN_TURN, EPOCH_KINDS } EpochKind;

typedef enum { NO_FLUSH, FLUSH, FLUSH_ALL, FLUSH_LOCAL, FLUSH_LOCAL_ALL, FLUSHES } Flush;

typedef struct {
    Role role;
    int origin, thread;
    MPI_Op op;
    bool used;
} Zone;

typedef struct {
    int origin, thread, target;
    MPI_Aint offset;
    Flush flush;
    bool exclusive;
    Shape local, remote;
    Transfer transfer;
    char *source, *result, *expected;
} Step;

static struct {
    uint64_t random;
    const Element* element;
    Window window;
    char* model;
    EpochKind kind;
    int threads, step_count;
    Step steps[MOST_STEPS];
} program;

static int draw(int limit) { return random_below(&program.random, limit); }
static bool is_passive(void) { return program.kind >= LOCK_ALL; }

static MPI_Op draw_op(bool commuting) {
    MPI_Op ops[] = {MPI_SUM, MPI_PROD, MPI_MAX, MPI_MIN, MPI_BAND, MPI_BOR, MPI_BXOR, MPI_REPLACE, MPI_NO_OP};
    return ops[draw(3) ? draw(LENGTH(ops) - (commuting ? 2 : 0)) : 0];
}

static void fill_randomly(char* bytes, MPI_Aint count) {
    for (MPI_Aint i = 0; i < count; i++) bytes[i] = (char)draw(256);
}

static void draw_call(Transfer* transfer, const Zone* zone) {
    transfer->op = zone->role == READ ? MPI_NO_OP : zone->role == COMMUTING ? zone->op : draw_op(false);
    if (zone->role == COMMUTING)
        transfer->verb = ACCUMULATE;
    else if (transfer->op == MPI_NO_OP)
        transfer->verb = zone->role != ORDERED && draw(2) ? GET : GET_ACCUMULATE;
    else if (zone->role == PRIVATE && draw(2))
        transfer->verb = PUT, transfer->op = MPI_REPLACE;
    else
        transfer->verb = draw(2) ? ACCUMULATE : GET_ACCUMULATE;
    transfer->by_request = is_passive() && draw(4) == 0;
}

static void draw_shapes(Step* step) {
    const Recipe recipe = {&program.random, program.element, program.element->fields[0].size};
    Transfer* transfer = &step->transfer;
    for (;;) {
        const int repeats = draw(3) ? 1 : 1 + draw(draw(2) ? 8 : 3000);
        step->local = random_shape(&recipe, draw(3));
        step->remote = random_shape(&recipe, draw(3));
        transfer->origin = transfer->result = (Side){&step->local, repeats * step->remote.elements};
        transfer->target = (Side){&step->remote, repeats * step->local.elements};
        if (side_bytes(transfer->target) <= ZONE_BYTES && side_bytes(transfer->origin) <= WINDOW_BYTES)
            return;
        free_shape(&step->local);
        free_shape(&step->remote);
    }
}

static void apply_to_model(Step* step) {
    const Element* element = program.element;
    const Transfer* transfer = &step->transfer;
    char* memory = program.model + (size_t)step->target * WINDOW_BYTES + step->offset;
    for (int i = 0; i < side_elements(transfer->target); i++) {
        char* cell = memory + side_offset(transfer->target, i);
        const MPI_Aint local = side_offset(transfer->origin, i);
        const Value old = load_value(element, cell);
        if (transfer->verb == GET || transfer->verb == GET_ACCUMULATE)
            store_value(element, step->expected + local, old);
        store_value(element, cell,
                    combine(element, transfer->op, old, load_value(element, step->source + local)));
    }
}

static Flush draw_flush(Role role) {
    if (!is_passive()) return NO_FLUSH;
    if (role == PRIVATE) return draw(2) ? FLUSH : FLUSH_ALL;
    return draw(2) ? NO_FLUSH : draw(FLUSHES);
}

static void draw_step(Zone* zones) {
    const int index = draw(ranks * ZONES), size = program.element->fields[0].size;
    Zone* zone = &zones[index];
    if (zone->role == PRIVATE && zone->used && !is_passive()) return;
    zone->used = true;
    Step* step = &program.steps[program.step_count++];
    *step = (Step){.origin = zone->origin, .thread = zone->thread, .target = index / ZONES};
    if (zone->role < ORDERED) step->origin = draw(ranks), step->thread = draw(program.threads);
    if (program.kind == LOCK_IN_TURN) {
        // A process may hold only one lock on a target, so each target is left to one of its threads.
        step->thread = (step->origin + step->target) % program.threads;
        step->exclusive = draw(3) != 0;
        program.model[(size_t)step->target * WINDOW_BYTES + LOCK_COUNT] += step->exclusive;
    }
    step->flush = draw_flush(zone->role);
    step->transfer.element = program.element;
    draw_call(&step->transfer, zone);
    draw_shapes(step);
    const int room = (int)(ZONE_BYTES - side_bytes(step->transfer.target)) / size + 1;
    step->offset = index % ZONES * ZONE_BYTES + size * draw(draw(2) && room > 8 ? 8 : room);
    const MPI_Aint local_bytes = side_bytes(step->transfer.origin);
    step->source = allocate_zeroed(3, local_bytes);
    step->result = step->source + local_bytes;
    step->expected = step->result + local_bytes;
    fill_randomly(step->source, local_bytes);
    apply_to_model(step);
}

static void draw_epoch(void) {
    Zone* zones = allocate_zeroed(ranks * ZONES, sizeof *zones);
    program.kind = draw(EPOCH_KINDS);
    program.threads = thread_level == MPI_THREAD_MULTIPLE ? 1 + draw(4) : 1;
    program.step_count = 0;
    for (int i = 0; i < ranks * ZONES; i++) {
        zones[i].role = draw(ROLES);
        zones[i].origin = draw(ranks);
        zones[i].thread = draw(program.threads);
        zones[i].op = draw_op(true);
    }
    for (int attempts = draw(MOST_STEPS + 1); attempts > 0; attempts--) draw_step(zones);
    free(zones);
}

static bool fetched_right(const Step* step) {
    return memcmp(step->result, step->expected, side_bytes(step->transfer.result)) == 0;
}

// Any flush delivers the result and gives the source back, whatever other threads are doing.
static void flush_step(const Step* step, MPI_Win win) {
    if (step->flush == FLUSH) MPI_Win_flush(step->target, win);
    if (step->flush == FLUSH_ALL) MPI_Win_flush_all(win);
    if (step->flush == FLUSH_LOCAL) MPI_Win_flush_local(step->target, win);
    if (step->flush == FLUSH_LOCAL_ALL) MPI_Win_flush_local_all(win);
    CHECK(fetched_right(step), "step %d has wrong data after flush %d", (int)(step - program.steps),
          step->flush);
    memset(step->source, 0xa5, side_bytes(step->transfer.origin));
}

static void count_lock_and_unlock(int target, MPI_Win win) {
    const MPI_Aint at = program.window.starts[target] + LOCK_COUNT;
    uint8_t count;
    MPI_Get(&count, 1, MPI_UINT8_T, target, at, 1, MPI_UINT8_T, win);
    MPI_Win_flush(target, win);
    count++;
    MPI_Put(&count, 1, MPI_UINT8_T, target, at, 1, MPI_UINT8_T, win);
    MPI_Win_unlock(target, win);
}

static void run_steps(int thread) {
    MPI_Win win = program.window.win;
    for (const Step* step = program.steps; step < program.steps + program.step_count; step++) {
        if (step->origin != rank || step->thread != thread) continue;
        const MPI_Aint at = program.window.starts[step->target] + step->offset;
        if (program.kind == LOCK_IN_TURN)
            MPI_Win_lock(step->exclusive ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, step->target, 0, win);
        issue_transfer(&step->transfer, step->source, step->result, step->target, at, win);
        if (step->flush != NO_FLUSH) flush_step(step, win);
        if (step->exclusive)
            count_lock_and_unlock(step->target, win);
        else if (program.kind == LOCK_IN_TURN)
            MPI_Win_unlock(step->target, win);
    }
}

static void run_epoch(void) {
    MPI_Win win = program.window.win;
    MPI_Group everyone;
    MPI_Win_get_group(win, &everyone);
    if (program.kind == FENCE) MPI_Win_fence(MPI_MODE_NOPRECEDE, win);
    if (program.kind == POST_START) MPI_Win_post(everyone, 0, win), MPI_Win_start(everyone, 0, win);
    if (program.kind == LOCK_ALL) MPI_Win_lock_all(0, win);
    for (int i = 0; i < ranks && program.kind == LOCK_EACH_SHARED; i++)
        MPI_Win_lock(MPI_LOCK_SHARED, i, 0, win);
    run_threads(program.threads, run_steps);
    if (program.kind == FENCE) MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    if (program.kind == POST_START) MPI_Win_complete(win), MPI_Win_wait(win);
    if (program.kind == LOCK_ALL) MPI_Win_unlock_all(win);
    for (int i = 0; i < ranks && program.kind == LOCK_EACH_SHARED; i++) MPI_Win_unlock(i, win);
    MPI_Group_free(&everyone);
}

static void check_epoch(int epoch) {
    for (int i = 0; i < program.step_count; i++) {
        Step* step = &program.steps[i];
        CHECK(step->origin != rank || fetched_right(step), "epoch %d (kind %d), step %d fetched wrong data",
              epoch, program.kind, i);
        free_shape(&step->local);
        free_shape(&step->remote);
        free(step->source);
    }
    if (is_passive()) MPI_Barrier(MPI_COMM_WORLD);
    CHECK(memcmp(program.window.bytes, program.model + (size_t)rank * WINDOW_BYTES, WINDOW_BYTES) == 0,
          "after epoch %d (kind %d) the window differs from the model", epoch, program.kind);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void programs_agree_with_a_sequential_model(void) {
    MPI_Datatype types[] = {MPI_UINT8_T, MPI_INT16_T, MPI_UINT32_T, MPI_INT64_T};
    program.random = scramble(seed * 64 + flavour);
    program.model = allocate_zeroed(ranks, WINDOW_BYTES);
    for (int i = 0; i < LENGTH(types); i++) {
        program.element = element_of(types[i]);
        program.window = open_window(WINDOW_BYTES);
        fill_randomly(program.model, (MPI_Aint)ranks * WINDOW_BYTES);
        memcpy(program.window.bytes, program.model + (size_t)rank * WINDOW_BYTES, WINDOW_BYTES);
        MPI_Barrier(MPI_COMM_WORLD);
        for (int epoch = 0; epoch < EPOCHS; epoch++) {
            draw_epoch();
            run_epoch();
            check_epoch(i * EPOCHS + epoch);
        }
        close_window(&program.window);
    }
    free(program.model);
}

int main(int argc, char** argv) {
    const Case cases[] = {CASE(programs_agree_with_a_sequential_model, EVERY_FLAVOUR, 1)};
    return run_cases(argc, argv, cases, LENGTH(cases));
}
