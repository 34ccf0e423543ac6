/* Takes readable C++ and Rust names apart, so that a user need not type all of one. */
#pragma once

#include <stdbool.h>

/*
 * The end of the part of `name` that begins at `at`, which is not its end. A part is a pair of brackets with
 * all in them, a name such as "operator<" or "operator()", or else one character.
 */
const char *name_part_end(const char *name, const char *at);

enum name_match { NAME_DIFFERS, NAME_IS_TAIL, NAME_IS_BRIEF };

/*
 * `typed` is a brief form of `name` if it lacks only some of these: the return type, lists of template
 * arguments, the parameters or what follows them, and a compiler's suffix such as ".isra.0". Or it is what
 * name_shorten() gives. It is a tail if it also lacks all up to some "::" or ".". Spaces make no difference.
 */
enum name_match name_match(const char *typed, const char *name);

/* With this much detail, a name is whole. */
enum { FULL_DETAIL = 7 };

/*
 * To be freed. With a `detail` of 0 it lacks the return type, template arguments and parameters. With 1 it
 * has the parameters, with 2 the template arguments too, and with more, ever deeper brackets within those.
 */
char *name_shorten(const char *name, unsigned detail);
