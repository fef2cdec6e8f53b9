// Issues one operation of any kind, and checks all three of its buffers.
#include "model.h"

int side_elements(Side side) { return side.count * side.shape->elements; }

// A displacement may not be negative, so a side starts at its anchor at the latest.
static MPI_Aint front(const Shape* shape) { return shape->low < 0 ? shape->low : 0; }

MPI_Aint side_bytes(Side side) {
    if (side.count == 0) return 0;
    return (side.count - 1) * labs(side.shape->extent) + side.shape->high - front(side.shape);
}

MPI_Aint side_anchor(Side side) {
    return -front(side.shape) - (side.shape->extent < 0 ? (side.count - 1) * side.shape->extent : 0);
}

MPI_Aint side_offset(Side side, int index) {
    const Shape* shape = side.shape;
    return side_anchor(side) + index / shape->elements * shape->extent +
           shape->offsets[index % shape->elements];
}

void issue_transfer(const Transfer* transfer, const char* origin, char* result, int target, MPI_Aint at,
                    MPI_Win win) {
#define ORIGIN origin + side_anchor(transfer->origin), transfer->origin.count, transfer->origin.shape->type
#define RESULT result + side_anchor(transfer->result), transfer->result.count, transfer->result.shape->type
#define TARGET \
    target, at + side_anchor(transfer->target), transfer->target.count, transfer->target.shape->type
    const Verb verb = transfer->verb;
    MPI_Op op = transfer->op;
    if (transfer->by_request) {
        MPI_Request request = MPI_REQUEST_NULL;
        if (verb == PUT) MPI_Rput(ORIGIN, TARGET, win, &request);
        if (verb == GET) MPI_Rget(RESULT, TARGET, win, &request);
        if (verb == ACCUMULATE) MPI_Raccumulate(ORIGIN, TARGET, op, win, &request);
        if (verb == GET_ACCUMULATE) MPI_Rget_accumulate(ORIGIN, RESULT, TARGET, op, win, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else {
        if (verb == PUT) MPI_Put(ORIGIN, TARGET, win);
        if (verb == GET) MPI_Get(RESULT, TARGET, win);
        if (verb == ACCUMULATE) MPI_Accumulate(ORIGIN, TARGET, op, win);
        if (verb == GET_ACCUMULATE) MPI_Get_accumulate(ORIGIN, RESULT, TARGET, op, win);
    }
}

// Each buffer has a background of its own, so that a copied gap shows.
typedef struct {
    const char* name;
    const Transfer* transfer;
    Side side;
    char* start;
    char background;
} Buffer;

static uint64_t transfers_checked;

static Value initial_value(const Buffer* buffer, int owner, int index) {
    const uint64_t stream = (transfers_checked * ranks + owner) * 256 + buffer->background;
    return sample_value(buffer->transfer->element, (stream << 28) + index);
}

static void fill(const Buffer* buffer, int elements) {
    memset(buffer->start - MARGIN, buffer->background, side_bytes(buffer->side) + MARGIN + MARGIN);
    for (int i = 0; i < elements; i++)
        store_value(buffer->transfer->element, buffer->start + side_offset(buffer->side, i),
                    initial_value(buffer, rank, i));
}

static const char* describe(const Buffer* buffer) {
    static const char* const verbs[] = {"put", "get", "accumulate", "get_accumulate"};
    static char text[256];
    const Transfer* transfer = buffer->transfer;
    const Operation* operation = all_operations();
    while (operation->name && operation->op != transfer->op) operation++;
    snprintf(text, sizeof text, "transfer %d, %s %s of %d x %d %s: the %s", (int)transfers_checked,
             verbs[transfer->verb], transfer->verb >= ACCUMULATE ? operation->name : "", buffer->side.count,
             buffer->side.shape->elements, transfer->element->name, buffer->name);
    return text;
}

// Checks one element, and paints it over with the background.
static void take(const Buffer* buffer, int index, Value expected) {
    const Element* element = buffer->transfer->element;
    char* at = buffer->start + side_offset(buffer->side, index);
    const Value found = load_value(element, at);
    CHECK(same_value(found, expected), "%s's element %d is (%.20Lg, %Lg), not (%.20Lg, %Lg)",
          describe(buffer), index, found.fields[0], found.fields[1], expected.fields[0], expected.fields[1]);
    for (int i = 0; i < 2; i++)
        memset(at + element->fields[i].offset, buffer->background, element->fields[i].size);
}

static void check_gaps(const Buffer* buffer) {
    const MPI_Aint end = side_bytes(buffer->side) + MARGIN;
    for (MPI_Aint at = -MARGIN; at < end; at++)
        CHECK(buffer->start[at] == buffer->background, "%s's gap at byte %ld was written", describe(buffer),
              (long)at);
}

static char* allocate_side(Side side) {
    return (char*)allocate_zeroed(side_bytes(side) + MARGIN + MARGIN, 1) + MARGIN;
}

static void check_result(const Buffer* result, const Buffer* target) {
    const Verb verb = result->transfer->verb;
    const int fetched = verb == GET || verb == GET_ACCUMULATE ? side_elements(target->side) : 0;
    for (int i = 0; i < fetched; i++) take(result, i, initial_value(target, next_rank, i));
    check_gaps(result);
}

void check_transfer(const Window* window, const Transfer* transfer) {
    const Buffer origin = {"origin", transfer, transfer->origin, allocate_side(transfer->origin), 0x11};
    const Buffer result = {"result", transfer, transfer->result, allocate_side(transfer->result), 0x22};
    const Buffer target = {"target", transfer, transfer->target, window->bytes + MARGIN, 0x44};
    const int sent = transfer->verb == GET ? 0 : side_elements(origin.side),
              held = side_elements(target.side);
    MPI_Op op = transfer->verb == PUT ? MPI_REPLACE : transfer->op;
    transfers_checked++;
    fill(&origin, sent);
    fill(&result, 0);
    fill(&target, held);
    settle(window);

    issue_transfer(transfer, origin.start, result.start, next_rank, window->starts[next_rank] + MARGIN,
                   window->win);
    // Local completion alone must deliver the result and give the origin's buffer back.
    if (!transfer->by_request) MPI_Win_flush_local(next_rank, window->win);
    for (int i = 0; i < sent; i++) take(&origin, i, initial_value(&origin, rank, i));
    check_gaps(&origin);
    check_result(&result, &target);
    settle(window);

    for (int i = 0; i < held; i++) {
        const Value old = initial_value(&target, rank, i);
        take(&target, i,
             i < sent ? combine(transfer->element, op, old, initial_value(&origin, previous_rank, i)) : old);
    }
    check_gaps(&target);
    free(origin.start - MARGIN);
    free(result.start - MARGIN);
}
