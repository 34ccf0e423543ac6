#include "report/flame.h"

#include "base/hash.h"
#include "report/markup.h"
#include "report/turns.h"

#include <inttypes.h>
#include <string.h>

const char *const FLAME_MEASURE_NAMES[] = {"cpu-time", "time", "instructions", "branches", "events"};

/* ---- Reading the call paths ---- */

/*
 * The columns of NAMED_PATHS(). From FIRST_TOTAL on they are in the order of enum flame_measure. A frame that
 * the scope cuts has a row to itself, and if it was off the CPU, a CUT_START from which to find how long
 * within the scope.
 */
enum {
    SUBTREE,
    THREAD_ID,
    COMM_ID,
    PATH_ID,
    PARENT_PATH_ID,
    COMM,
    NAME,
    IS_OUTSIDE,
    CUT_START,
    CALLS,
    FIRST_TOTAL
};

/* A CPU's idle task has the tid 0, and is not at work. */
#define NAMED_PATHS(sums)                                                                                    \
    "SELECT :first_row, thread_id, comm_id, call_path_id, call_paths.parent_id, comm, name, "                \
    "       kind NOT IN ('call', 'jump', 'inline', 'signal'), cut_start, calls, "                            \
    "       (total_time - off_cpu_time) * (SELECT tid <> 0 FROM threads WHERE id = thread_id), total_time, " \
    "insn_count, "                                                                                           \
    "       branch_count, events "                                                                           \
    "FROM (" sums ") "                                                                                       \
    "CROSS JOIN comms ON comms.id = comm_id "                                                                \
    "CROSS JOIN call_paths ON call_paths.id = call_path_id "                                                 \
    "CROSS JOIN symbols ON symbols.id = symbol_id "                                                          \
    "ORDER BY depth"

/*
 * For whole threads the sums are stored. For one call, or a window of time, they are added up from `calls`.
 */
static const char FROM_TOTALS[] = NAMED_PATHS(
    "SELECT *, 0 AS cut_start, 0 AS events FROM call_path_totals WHERE +thread_id IN " SCOPE_THREADS);

#define IS_CUT_WAIT "(off_cpu_time AND (call_time < :from OR return_time > :to))"

static const char FROM_CALLS[] = NAMED_PATHS(
    "SELECT thread_id, comm_id, call_path_id, kind, depth, " IS_CUT_WAIT
    " * max(call_time, :from) AS cut_start, "
    "       sum(NOT continues_id) AS calls, sum(off_cpu_time * NOT " IS_CUT_WAIT ") AS off_cpu_time, "
    "       sum(min(return_time, :to) - max(call_time, :from)) AS total_time, sum(insn_count) AS insn_count, "
    "       sum(branch_count) AS branch_count, 0 AS events "
    "FROM calls WHERE " SCOPE_HAS_CALL " GROUP BY +thread_id, +comm_id, +call_path_id, kind, " IS_CUT_WAIT
    " * id");

/* The event's id is put in. A parent has the lower id. */
static const char FROM_SAMPLES[] = NAMED_PATHS(
    "SELECT thread_id, comm_id, call_path_id, 'call' AS kind, call_path_id AS depth, 0 AS cut_start, samples "
    "AS calls, "
    "       0 AS total_time, 0 AS off_cpu_time, 0 AS insn_count, 0 AS branch_count, period AS events "
    "FROM sample_totals WHERE evsel_id = %lld AND thread_id IN " SCOPE_THREADS);

enum { ANY_COMM = -1 };

/* Leads from a call path, in one thread and under one command name, to the node that it was merged into. */
struct path {
    struct path_key {
        i64 thread_id, comm_id, id;
    } key;
    struct flame_node *node;
};

struct builder {
    struct flame *flame;
    struct flame_node *root;
    i64 subtree_id; /* the first row of the subtree that `paths` is for */
    struct hash_set paths, children;
    turn_list turns; /* only for the time on a CPU of a clipped scope */
    bool is_typical; /* the rows are those of a call to compare with */
    i64 event_id;
};

static bool is_same_child(const void *item, const void *key)
{
    const struct flame_node *a = item, *b = key;
    return a->parent == b->parent && strcmp(a->name, b->name) == 0;
}

static struct flame_node *child_named(struct builder *builder, struct flame_node *parent, const char *name,
                                      enum flame_kind kind)
{
    struct flame_node wanted = {
        .parent = parent, .name = name, .kind = kind, .depth = parent ? parent->depth + 1 : 0};
    uintptr_t address = (uintptr_t)parent;
    u64 hash = hash_text(name) ^ hash_bytes(&address, sizeof address);
    struct flame_node *node = hash_find(&builder->children, hash, is_same_child, &wanted);
    if (!node) {
        wanted.name = arena_strdup(&builder->flame->arena, name);
        node = arena_copy(&builder->flame->arena, &wanted, sizeof wanted);
        hash_add(&builder->children, hash, node);
        VEC_PUSH(&builder->flame->nodes, node);
    }
    return node;
}

/* Finds it for the row's thread, or adds it with no node. */
static struct path *path_with(struct builder *builder, sqlite3_stmt *row, i64 comm_id, i64 id)
{
    struct path wanted = {.key = {sqlite3_column_int64(row, THREAD_ID), comm_id, id}};
    return hash_intern(&builder->paths, &builder->flame->arena, &wanted, sizeof wanted, sizeof wanted.key,
                       NULL);
}

/*
 * The node that the row's goes under, or NULL if it is to be the root. Rows come in order of depth, so one
 * whose caller has not come is outermost.
 */
static struct flame_node *parent_of(struct builder *builder, sqlite3_stmt *row)
{
    i64 id = sqlite3_column_int64(row, PARENT_PATH_ID);
    struct flame_node *parent = path_with(builder, row, sqlite3_column_int64(row, COMM_ID), id)->node;
    if (!parent) /* around an exec, the caller may have had another command name */
        parent = path_with(builder, row, ANY_COMM, id)->node;
    if (parent)
        return parent;
    if (builder->flame->call_id)
        return builder->root;
    return child_named(builder, child_named(builder, NULL, "all", FLAME_GROUP), database_text(row, COMM),
                       FLAME_GROUP);
}

static u64 amount_of(const struct builder *builder, sqlite3_stmt *row, enum flame_measure measure)
{
    u64 amount = row_amount(row, FIRST_TOTAL + (int)measure), start_ns = row_amount(row, CUT_START);
    if (measure != FLAME_CPU_TIME || !start_ns)
        return amount;
    i64 thread_id = sqlite3_column_int64(row, THREAD_ID);
    return amount -
           min_u64(amount, turns_off_cpu_ns(&builder->turns, thread_id, start_ns, start_ns + amount));
}

static void take_path(void *context, sqlite3_stmt *row)
{
    struct builder *builder = context;
    /* Each row of a suspended call has a subtree, perhaps on another path, and all of them share the root. */
    bool is_top = builder->flame->call_id && sqlite3_column_int64(row, SUBTREE) != builder->subtree_id;
    if (is_top) {
        builder->subtree_id = sqlite3_column_int64(row, SUBTREE);
        hash_free(&builder->paths);
        builder->paths = (struct hash_set){0};
    }
    struct flame_node *parent = parent_of(builder, row);
    bool is_outside = sqlite3_column_int(row, IS_OUTSIDE) || (parent && parent->kind == FLAME_OUTSIDE);
    struct flame_node *node = is_top && builder->root
                                  ? builder->root
                                  : child_named(builder, parent, database_text(row, NAME),
                                                is_outside ? FLAME_OUTSIDE : FLAME_FUNCTION);
    i64 id = sqlite3_column_int64(row, PATH_ID);
    path_with(builder, row, sqlite3_column_int64(row, COMM_ID), id)->node = node;
    path_with(builder, row, ANY_COMM, id)->node = node;
    builder->root = builder->flame->nodes.items[0];
    if (builder->is_typical) {
        node->typical += amount_of(builder, row, builder->flame->measure);
        return;
    }
    node->calls += row_amount(row, CALLS);
    for (enum flame_measure measure = 0; measure <= FLAME_EVENTS; measure++)
        node->totals[measure] += amount_of(builder, row, measure);
}

static bool read_frames(struct builder *builder, const struct scope *scope, struct error *error)
{
    builder->turns.count = 0;
    return (builder->flame->measure != FLAME_CPU_TIME || !scope->is_clipped ||
            turns_read(scope, &builder->turns, error)) &&
           scope_each_call(scope, scope->call_id || scope->is_clipped ? FROM_CALLS : FROM_TOTALS, take_path,
                           builder, error);
}

static void take_event(void *context, sqlite3_stmt *row)
{
    struct builder *builder = context;
    builder->event_id = sqlite3_column_int64(row, 0);
    builder->flame->event = arena_strdup(&builder->flame->arena, database_text(row, 1));
}

static bool read_samples(struct builder *builder, const struct scope *scope, const char *event,
                         struct error *error)
{
    builder->flame->measure = FLAME_EVENTS;
    if (!database_each_named(
            scope->database,
            "SELECT evsel_id, name FROM sampled_events WHERE iif(:event, name = :name, is_default)",
            (struct named_value[]){{":event", event != NULL, NULL}, {":name", 0, event}, {0}}, take_event,
            builder, error))
        return false;
    char *sql = mem_printf(FROM_SAMPLES, (long long)builder->event_id);
    bool is_read = scope_each_row(scope, sql, take_path, builder, error);
    free(sql);
    return is_read;
}

static bool read_typical(struct builder *builder, const struct scope *own, const span_list *typical,
                         struct error *error)
{
    bool is_read = builder->is_typical = true;
    for (size_t i = 0; is_read && i < typical->count; i++) {
        struct scope scope;
        is_read = scope_open(&scope, own->database, own->path,
                             &(struct scope_choice){.span = typical->items[i]}, error) &&
                  read_frames(builder, &scope, error);
        scope_close(&scope);
    }
    builder->flame->typical_count = typical->count;
    return is_read;
}

/* ---- Laying them out ---- */

/* Sums stop here rather than wrap, whatever a damaged database holds. */
static const u64 MOST_TOTAL = INT64_MAX;

/*
 * Sets each node's total and self, children first. A node gets at least the sum of its children, which is all
 * that a group has. Returns the root's total.
 */
static u64 weigh(struct flame *flame)
{
    VEC_EACH (node, &flame->nodes)
        (*node)->total = 0;
    for (size_t i = flame->nodes.count; i--;) {
        struct flame_node *node = flame->nodes.items[i];
        u64 children = node->total;
        node->total = max_u64(children, min_u64(node->totals[flame->measure], MOST_TOTAL));
        node->self = node->total - children;
        if (node->parent)
            node->parent->total = min_u64(node->parent->total + node->total, MOST_TOTAL);
    }
    return flame->nodes.items[0]->total;
}

static void drop_weightless(struct flame *flame)
{
    size_t kept = 0;
    VEC_EACH (node, &flame->nodes)
        if ((*node)->total)
            flame->nodes.items[kept++] = *node;
    flame->nodes.count = kept;
}

static int compare_by_level(const void *a, const void *b)
{
    const struct flame_node *left = *(struct flame_node *const *)a, *right = *(struct flame_node *const *)b;
    if (left->depth != right->depth)
        return compare_u64(left->depth, right->depth);
    int order = compare_u64((uintptr_t)left->parent, (uintptr_t)right->parent);
    return order ? order : strcmp(left->name, right->name);
}

static int compare_by_start(const void *a, const void *b)
{
    const struct flame_node *left = *(struct flame_node *const *)a, *right = *(struct flame_node *const *)b;
    return left->start != right->start ? compare_u64(left->start, right->start)
                                       : compare_u64(left->depth, right->depth);
}

/* The first sort puts parents before children, and siblings together by name, so one pass sets each start. */
static void lay_out(struct flame *flame)
{
    drop_weightless(flame);
    VEC_SORT(&flame->nodes, compare_by_level);
    for (size_t i = 1; i < flame->nodes.count; i++) {
        struct flame_node *node = flame->nodes.items[i], *before = flame->nodes.items[i - 1];
        node->start = before->parent == node->parent ? before->start + before->total : node->parent->start;
    }
    VEC_SORT(&flame->nodes, compare_by_start);
}

/* False if the scope has none. A frame may lie partly in a window of time: its time can be divided there, but
 * not its counts. */
static bool choose_measure(struct flame *flame, const struct scope *scope)
{
    enum flame_measure last = flame->event ? FLAME_EVENTS : scope->is_clipped ? FLAME_TIME : FLAME_BRANCHES;
    if (flame->measure == FLAME_CPU_TIME && scope->has_time)
        last = FLAME_CPU_TIME; /* none of it is an answer too */
    for (; flame->nodes.count && flame->measure <= last; flame->measure++)
        if (weigh(flame))
            return true;
    return false;
}

bool flame_build(struct flame *flame, const struct scope *scope, const struct flame_options *options,
                 struct error *error)
{
    *flame = (struct flame){.measure = options->measure, .call_id = scope->call_id, .span = scope->span};
    struct builder builder = {.flame = flame};
    bool is_built = (options->uses_samples ? read_samples(&builder, scope, options->event, error)
                                           : read_frames(&builder, scope, error)) &&
                    (choose_measure(flame, scope) || scope_refuse_empty(scope, error)) &&
                    (!options->typical || read_typical(&builder, scope, options->typical, error));
    hash_free(&builder.paths);
    hash_free(&builder.children);
    VEC_FREE(&builder.turns);
    if (is_built)
        lay_out(flame);
    return is_built;
}

void flame_free(struct flame *flame)
{
    VEC_FREE(&flame->nodes);
    arena_free(&flame->arena);
}

void flame_print_folded(FILE *out, const struct flame *flame)
{
    VEC(const char *) names = {0};
    VEC_EACH (each, &flame->nodes) {
        const struct flame_node *node = *each;
        if (!node->self)
            continue;
        for (const struct flame_node *outer = node; outer; outer = outer->parent)
            if (outer->parent || flame->call_id) /* other tools add their own "all" */
                VEC_PUSH(&names, outer->name);
        while (names.count) {
            markup_print(out, MARKUP_FOLDED, names.items[--names.count]);
            putc(names.count ? ';' : ' ', out);
        }
        fprintf(out, "%" PRIu64 "\n", node->self);
    }
    VEC_FREE(&names);
}
