// Checks and times one transfer between two shapes.
#include "wide.h"

// The private buffer holds the source, and from here on what a get or a fetch brings back.
enum { RESULT_START = DOUBLES * sizeof(double) / 2, GUARD = 0x5a };
enum { SOURCE_VALUES = 1, TARGET_VALUES, RESULT_VALUES };
static const double longest_warm_up_seconds = 0.05;

const char* const verb_names[] = {"put", "get", "acc", "get_acc", "rput", "rget", "racc", "rget_acc"};
const char* const operation_names[] = {"replace", "sum",  "prod", "min",    "max",    "band",
                                       "bor",     "bxor", "lor",  "minloc", "maxloc", "no_op"};

static struct {
    Transfer transfer;
    const Element* element;
    Operation change;  // What happens to the target.
    bool fetches;
    Pieces outward, inward;
} job;

char* result_buffer(void) { return (char*)local + RESULT_START; }

MPI_Aint base_of(int target) {
    static MPI_Aint* bases;
    if (!bases) {
        const MPI_Aint own = flavour_is("dynamic") ? (MPI_Aint)exposed : 0;
        bases = allocate_zeroed(ranks, sizeof *bases);
        MPI_Allgather(&own, 1, MPI_AINT, bases, 1, MPI_AINT, MPI_COMM_WORLD);
    }
    return bases[target];
}

static MPI_Op mpi_op(Operation operation) {
    static const MPI_Op ops[] = {MPI_REPLACE, MPI_SUM,  MPI_PROD, MPI_MIN,    MPI_MAX,    MPI_BAND,
                                 MPI_BOR,     MPI_BXOR, MPI_LOR,  MPI_MINLOC, MPI_MAXLOC, MPI_NO_OP};
    return ops[operation];
}

void issue_plainly(const Transfer* transfer) {
    const int n = transfer->origin.count, m = transfer->target.count, to = transfer->to_self ? rank : peer;
    MPI_Datatype here = transfer->origin.type, there = transfer->target.type;
    char *source = (char*)local + transfer->origin.start, *result = source + RESULT_START;
    const MPI_Aint at = base_of(to) + transfer->target.start;
    MPI_Op op = mpi_op(transfer->operation);
    MPI_Request request = MPI_REQUEST_NULL;
    switch (transfer->verb) {
        case PUT: MPI_Put(source, n, here, to, at, m, there, win); break;
        case GET: MPI_Get(result, n, here, to, at, m, there, win); break;
        case ACC: MPI_Accumulate(source, n, here, to, at, m, there, op, win); break;
        case GET_ACC: MPI_Get_accumulate(source, n, here, result, n, here, to, at, m, there, op, win); break;
        case RPUT: MPI_Rput(source, n, here, to, at, m, there, win, &request); break;
        case RGET: MPI_Rget(result, n, here, to, at, m, there, win, &request); break;
        case RACC: MPI_Raccumulate(source, n, here, to, at, m, there, op, win, &request); break;
        case RGET_ACC:
            MPI_Rget_accumulate(source, n, here, result, n, here, to, at, m, there, op, win, &request);
            break;
    }
    if (transfer->verb >= RPUT) MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (transfer->verb != RGET && transfer->verb != RGET_ACC) MPI_Win_flush(to, win);
}

static Pieces pieces_of(Shape to, Shape from) {
    const int size = job.element->size;
    Pieces pieces = {.list = allocate_zeroed(to.elements, sizeof(Piece))};
    for (int i = 0; i < to.elements; i++) {
        if (i && to.offsets[i] == to.offsets[i - 1] + size && from.offsets[i] == from.offsets[i - 1] + size)
            pieces.list[pieces.count - 1].elements++;
        else
            pieces.list[pieces.count++] = (Piece){to.offsets[i], from.offsets[i], 1};
    }
    pieces.common_length = pieces.list[0].elements;
    for (int i = 0; i < pieces.count; i++)
        if (pieces.list[i].elements != pieces.common_length) pieces.common_length = 0;
    return pieces;
}

// The byte after each element is set too, to show a write into a gap.
static void fill(char* buffer, Shape shape, unsigned values) {
    const bool unit = values == SOURCE_VALUES && job.change == PROD;
    for (int i = 0; i < shape.elements; i++) buffer[shape.offsets[i] + job.element->size] = GUARD;
    for (int i = 0; i < shape.elements; i++) {
        const unsigned long mixed = (3UL * i + values + seed) * 0x9e3779b97f4a7c15;
        job.element->fill(buffer + shape.offsets[i], (mixed ^ mixed >> 31) * 0x9e3779b97f4a7c15 >> 40, unit);
    }
}

static bool same(const char* actual, const char* expected, Shape shape) {
    for (int i = 0; i < shape.elements; i++) {
        const int at = shape.offsets[i], after = at + job.element->size;
        if (!job.element->same(actual + at, expected + at) || actual[after] != expected[after]) return false;
    }
    return true;
}

static void loop_plainly(char* target, char* result) {
    if (job.fetches) job.element->loops[REPLACE](result, target, &job.inward);
    if (job.change != NO_OP) job.element->loops[job.change](target, (char*)local, &job.outward);
}

static void step(void) { job.transfer.issue(&job.transfer); }
static void limit_step(void) { loop_plainly((char*)exposed, result_buffer()); }

static bool transfer_is_right(void) {
    static char *model_target, *model_result;
    const Shape origin = job.transfer.origin, target = job.transfer.target;
    if (!model_target) model_target = allocate_zeroed(DOUBLES, sizeof(double));
    if (!model_result) model_result = allocate_zeroed(DOUBLES, sizeof(double));
    fill((char*)local, origin, SOURCE_VALUES);
    fill((char*)exposed, target, TARGET_VALUES);
    fill(model_target, target, TARGET_VALUES);
    fill(result_buffer(), origin, RESULT_VALUES);
    fill(model_result, origin, RESULT_VALUES);
    for (int i = 0; i <= job.transfer.doubled; i++) loop_plainly(model_target, model_result);
    settle();
    if (rank == 0) step();
    const bool result_right = rank != 0 || same(result_buffer(), model_result, origin);
    MPI_Win_flush_all(win);
    settle();
    const bool target_right = rank != !job.transfer.to_self || same((char*)exposed, model_target, target);
    settle();
    return result_right && target_right;
}

void time_transfer(const char* name, Transfer transfer) {
    if (!begin_case("%s_%s", verb_names[transfer.verb], name)) return;
    const Verb verb = transfer.verb % RPUT;
    if (!transfer.issue) transfer.issue = issue_plainly;
    job.transfer = transfer;
    job.element = element_kinds[transfer.target.kind];
    job.change = verb == PUT ? REPLACE : verb == GET ? NO_OP : transfer.operation;
    job.fetches = verb == GET || verb == GET_ACC;
    job.outward = pieces_of(transfer.target, transfer.origin);
    job.inward = pieces_of(transfer.origin, transfer.target);
    base_of(rank);
    const bool right = transfer_is_right();
    const double deadline = now() + longest_warm_up_seconds;
    for (int i = 0; i < transfer.warm_up_steps && rank == 0 && now() < deadline; i++) step();
    const double seconds = time_steps(step, FIRST_RANK);
    MPI_Win_flush_all(win);
    time_limit(limit_step);
    end_case(seconds, right);
    free(job.outward.list);
    free(job.inward.list);
}

void free_shapes(Transfer transfer) {
    if (transfer.origin.offsets != transfer.target.offsets) free_shape(transfer.origin);
    free_shape(transfer.target);
}

void time_three_verbs(const char* name, Transfer transfer) {
    transfer.operation = SUM;
    for (transfer.verb = PUT; transfer.verb <= ACC; transfer.verb++) time_transfer(name, transfer);
    free_shapes(transfer);
}

Transfer alike(Shape shape) { return (Transfer){.origin = shape, .target = shape}; }
Transfer between(Shape origin, Shape target) { return (Transfer){.origin = origin, .target = target}; }
Transfer from_dense(Shape target) { return between(dense(target.kind, target.elements), target); }
