#pragma once

// What the standard asks of a communication call's buffers, types and operation.

#include "datatype/tolerance.hpp"
#include "onesided/protocol/operation.hpp"

namespace sidewire {

inline constexpr const char* verb_names[] = {"put", "get", "accumulate", "get-accumulate",
                                             "compare-and-swap"};

inline const char* name(Verb verb) { return verb_names[static_cast<std::size_t>(verb)]; }

[[gnu::always_inline]] inline void check_size(const Buffer& buffer) {
    Bytes size = 0;
    if (buffer.count < 0 || __builtin_mul_overflow(buffer.count, buffer.layout->size(), &size)) [[unlikely]]
        fail(ErrorClass::count, buffer.count, " is not a possible count of a type of ", buffer.layout->size(),
             " bytes");
}

[[gnu::always_inline]] inline void check_fit(const Operation& operation, int rank, Bytes source,
                                             Bytes destination) {
    if (source > destination) [[unlikely]]
        fail(ErrorClass::truncate, "a ", name(operation.verb), " at rank ", rank, " would move ", source,
             " bytes into a buffer of ", destination);
}

[[gnu::cold]] inline void check_unlike_elements(Element origin, Element target, Bytes written) {
    if (!tolerates_unlike_elements || !same_representation(origin, target) || written % size_of(target) != 0)
        fail(ErrorClass::type, "the origin holds ", name(origin), " and the target ", name(target));
}

[[gnu::always_inline]] inline void check_elements(const Operation& operation) {
    const Layout& target = *operation.target.layout;
    const Element element = target.element();
    if (operation.verb == Verb::compare_and_swap && !target.predefined())
        fail(ErrorClass::type, "compare-and-swap takes a predefined type");
    if (operation.verb == Verb::compare_and_swap && !allows_compare_and_swap(element))
        fail(ErrorClass::type, "compare-and-swap takes one integer, logical or byte, not ", name(element));
    if (operation.verb == Verb::accumulate && operation.op == Op::no_op)
        fail(ErrorClass::op, "an accumulate does not take MPI_NO_OP");
    if (operation.op <= Op::no_op) return;
    if (element == Element::mixed)
        fail(ErrorClass::type, name(operation.op), " needs a datatype that is built of one predefined type");
    if (!allows(operation.op, element))
        fail(ErrorClass::op, name(operation.op), " is not defined for ", name(element));
    if (operation.written() > 0 && operation.origin.layout->element() != element)
        check_unlike_elements(operation.origin.layout->element(), element, operation.written());
}

// False if there is nothing to move.
[[gnu::always_inline]] inline bool check(const Operation& operation, int rank) {
    check_size(operation.target);
    if (operation.verb != Verb::get) check_size(operation.origin);
    if (fetches(operation.verb)) check_size(operation.result);
    check_fit(operation, rank, operation.written(), operation.target.size());
    if (fetches(operation.verb)) check_fit(operation, rank, operation.target.size(), operation.result.size());
    if (operation.moved() == 0) return false;
    if (is_atomic(operation.verb)) check_elements(operation);
    return true;
}

}  // namespace sidewire
