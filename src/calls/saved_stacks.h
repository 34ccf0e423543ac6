/*
 * Stacks that are not running: those of coroutines, and the one that a forked process starts with. They let a
 * resumed coroutine have its true callers, even if it never returns to them.
 *
 * Coroutines usually all wait at the same address, so a switch does not tell which one resumes. Every stack
 * that waits there becomes a candidate; each return to an unseen caller rules some out; and in the end, the
 * callers that the rest agree on are taken. Callers are never guessed.
 */
#pragma once

#include "base/hash.h"
#include "base/vec.h"
#include "trace/edge.h"

struct thread;

/* A saved stack is known by its innermost frame. Equal stacks are one object, and share their callers. */
struct saved_frame {
    const struct saved_frame *caller;
    const struct function *function;
    u64 return_ip;
    u64 kind; /* enum frame_kind; this wide so that there is no padding to hash */
};

/* Those of all processes. Zero is an empty one. */
struct saved_stacks {
    struct hash_set frames, shelves;
    struct arena arena;
};

void saved_stacks_free(struct saved_stacks *saved);

/* The one object that is equal to `frame`. */
const struct saved_frame *saved_stacks_frame(struct saved_stacks *saved, struct saved_frame frame);

/* The stacks that one process has put aside. Any of its threads may resume them. */
struct shelf *saved_stacks_shelf(struct saved_stacks *saved, const struct thread *process);

struct candidate {
    const struct saved_frame *top;
    const struct saved_frame *at; /* the frame that the running stack's root would be; NULL past its end */
};

/* The saved stacks that the running one may be. Zero is none. */
struct candidates {
    VEC(struct candidate) list;
    bool is_confirmed; /* else they may all be wrong */
};

bool shelf_is_empty(const struct shelf *shelf);
/* Whether a stack waits to go on at `ip`, other than the one that is known to be running. */
bool shelf_waits_for(const struct shelf *shelf, const struct candidates *running, u64 ip, bool is_return);
/* Puts `top` aside. It replaces the stack that it was resumed from, if `running` is sure which that was. */
void shelf_put(struct shelf *shelf, const struct candidates *running, const struct saved_frame *top);

/* A switch has led to `ip`: adds each stack on the shelf that waits there. */
void candidates_add_waiting(struct candidates *candidates, const struct shelf *shelf, u64 ip, bool is_return);
/* A forked process is first seen at `ip`: adds its parent's stack, if that fits. */
void candidates_add_inherited(struct candidates *candidates, const struct saved_frame *inherited, u64 ip);
/* The root has returned to `ip`: drops those that would have gone elsewhere, and moves the rest on. */
void candidates_narrow(struct candidates *candidates, u64 ip);
/* The root's own frame in the saved stack, if all candidates agree on it; else NULL. */
const struct saved_frame *candidates_root(const struct candidates *candidates);
