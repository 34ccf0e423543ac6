#include "elf/dwarf_lines.h"

#include "base/hash.h"
#include "base/sorted.h"

#include <dwarf.h>

/*
 * Limits for damaged DWARF, which may nest without end or have ranges that all overlap. MOST_DEPTH bounds the
 * recursion over DIEs (DWARF's tree nodes). The other two make a budget of work, in DIEs, ranges and requests
 * visited: sound DWARF needs a few visits for each DIE, and a few for each request at each level of inlining.
 */
enum { MOST_DEPTH = 256, WORK_PER_BYTE = 16, WORK_PER_REQUEST = 4 * MOST_DEPTH };

struct reading {
    Dwarf *dwarf;
    struct arena *arena;
    struct line_request *requests; /* by address: all of them, or those of one unit */
    size_t count;
    u64 work_left;
    struct hash_set file_names;

    /* Of the unit being read. */
    const char *compiled_in;
    Dwarf_Files *files;
    size_t file_count;
};

/* A cached absolute name, so that each file's is built once and not for every line. */
struct file_name {
    const char *relative, *compiled_in; /* the key: libdw's own pointers */
    const char *whole;
};

/* False once the budget is used up. Lookups then end early, with what they have found. */
static bool spend_work(struct reading *reading)
{
    return reading->work_left && reading->work_left--;
}

/* The first request at or above `address`, which must not be 0. */
static struct line_request *first_from(const struct reading *reading, u64 address)
{
    return reading->requests + COUNT_UP_TO(reading->requests, reading->count, address, address - 1);
}

/* An iterator over the requests that lie in a DIE's address ranges. Start it with only `die` set. */
struct coverage {
    Dwarf_Die *die;
    ptrdiff_t next_range;
    Dwarf_Addr base, end;
    struct line_request *next;
};

/* A linker that discards a function leaves its DWARF behind, with address 0 or 1. */
static bool is_discarded(u64 start)
{
    return start <= 1;
}

static struct line_request *next_covered(struct reading *reading, struct coverage *coverage)
{
    while (spend_work(reading)) {
        struct line_request *next = coverage->next;
        if (next && next < reading->requests + reading->count && next->address < coverage->end)
            return coverage->next++;
        Dwarf_Addr start;
        coverage->next_range =
            dwarf_ranges(coverage->die, coverage->next_range, &coverage->base, &start, &coverage->end);
        if (coverage->next_range <= 0)
            break;
        coverage->next = is_discarded(start) ? NULL : first_from(reading, start);
    }
    return NULL;
}

/* ---- Which unit holds each address ---- */

/* Uses .debug_aranges, the quick way. Returns how many requests got a unit. */
static size_t place_by_index(struct reading *reading)
{
    Dwarf_Aranges *index;
    size_t range_count, placed = 0;
    if (dwarf_getaranges(reading->dwarf, &index, &range_count) != 0)
        return 0;
    for (size_t i = 0; i < range_count; i++) {
        Dwarf_Addr start;
        Dwarf_Word size;
        Dwarf_Off unit;
        if (dwarf_getarangeinfo(dwarf_onearange(index, i), &start, &size, &unit) != 0 || is_discarded(start))
            continue;
        for (struct line_request *request = first_from(reading, start);
             request < reading->requests + reading->count && request->address - start < size &&
             spend_work(reading);
             request++) {
            placed += !request->unit;
            request->unit = request->unit ? request->unit : unit;
        }
    }
    return placed;
}

/* The slow way, for units that .debug_aranges leaves out, as it does clang's: asks each for its ranges. */
static void place_by_units(struct reading *reading)
{
    Dwarf_Die die;
    for (Dwarf_CU *unit = NULL; dwarf_get_units(reading->dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0;) {
        struct coverage coverage = {.die = &die};
        for (struct line_request *request; die.addr && (request = next_covered(reading, &coverage));)
            if (!request->unit)
                request->unit = dwarf_dieoffset(&die);
    }
}

/* ---- Within one unit ---- */

static const char *whole_file_name(struct reading *reading, const char *relative)
{
    if (!relative)
        return NULL;
    const char *dir = reading->compiled_in;
    struct file_name key = {relative, dir, NULL};
    size_t key_size = offsetof(struct file_name, whole);
    u64 hash = hash_bytes(&key, key_size);
    const struct file_name *known = hash_find_prefixed(&reading->file_names, hash, &key, key_size);
    if (known)
        return known->whole;
    /* libdw has already put the directory before the names that are directly in it. */
    bool is_whole = relative[0] == '/' || !dir || !dir[0] ||
                    (strncmp(relative, dir, strlen(dir)) == 0 && relative[strlen(dir)] == '/');
    key.whole = arena_printf(reading->arena, "%s%s%s", is_whole ? "" : dir, is_whole ? "" : "/", relative);
    hash_add(&reading->file_names, hash, arena_copy(reading->arena, &key, sizeof key));
    return key.whole;
}

static const char *function_name(Dwarf_Die *die)
{
    static const unsigned by_preference[] = {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name};
    const char *name = NULL;
    Dwarf_Attribute attribute;
    for (size_t i = 0; i < COUNT_OF(by_preference) && !name; i++)
        name = dwarf_formstring(dwarf_attr_integrate(die, by_preference[i], &attribute));
    return name;
}

static u64 number_in(Dwarf_Die *die, unsigned name, u64 otherwise)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) == 0 ? value : otherwise;
}

/*
 * The line that calls an inlined function. `outer` has the calling function, and where that was inlined in
 * turn.
 */
static struct source_line *make_call_site(struct reading *reading, Dwarf_Die *inlined,
                                          const struct source_line *outer)
{
    struct source_line *site = arena_copy(reading->arena, outer, sizeof *outer);
    u64 file = number_in(inlined, DW_AT_call_file, UINT64_MAX);
    if (file < reading->file_count)
        site->file = whole_file_name(reading, dwarf_filesrc(reading->files, file, NULL, NULL));
    site->line = (u32)number_in(inlined, DW_AT_call_line, 0);
    return site;
}

/*
 * Assigns the requests within a function to it, and stores that answer in `scope` too. The functions inlined
 * in it are visited later and overwrite their share, so the innermost wins. `outer` is NULL unless this one
 * is inlined itself. False if no request lies in it.
 */
static bool enter_function(struct reading *reading, Dwarf_Die *die, const struct source_line *outer,
                           struct source_line *scope)
{
    struct coverage coverage = {.die = die};
    struct line_request *request = next_covered(reading, &coverage);
    if (!request)
        return false;
    *scope = (struct source_line){.function = function_name(die),
                                  .inlined_at = outer ? make_call_site(reading, die, outer) : NULL};
    for (; request; request = next_covered(reading, &coverage))
        *request->line = *scope;
    return true;
}

/*
 * Visits every function below `parent`. It descends even into a function that holds no request, because the
 * methods of its lambdas and local classes are nested in it while their code lies elsewhere.
 */
static void walk_children(struct reading *reading, Dwarf_Die *parent, const struct source_line *outer,
                          unsigned depth)
{
    Dwarf_Die die;
    if (depth == MOST_DEPTH || dwarf_child(parent, &die) != 0)
        return;
    do {
        struct source_line scope = {0};
        switch (dwarf_tag(&die)) {
        case DW_TAG_subprogram:
            if (enter_function(reading, &die, NULL, &scope) || !dwarf_hasattr(&die, DW_AT_declaration))
                walk_children(reading, &die, &scope, depth + 1);
            break;
        case DW_TAG_inlined_subroutine:
            if (enter_function(reading, &die, outer, &scope))
                walk_children(reading, &die, &scope, depth + 1);
            break;
        case DW_TAG_lexical_block:
        case DW_TAG_try_block:
        case DW_TAG_catch_block:
        case DW_TAG_namespace:
        case DW_TAG_module:
        case DW_TAG_class_type:
        case DW_TAG_structure_type:
        case DW_TAG_union_type:
        case DW_TAG_enumeration_type:
            walk_children(reading, &die, outer, depth + 1);
            break;
        default:
            break;
        }
    } while (spend_work(reading) && dwarf_siblingof(&die, &die) == 0);
}

static void read_unit(struct reading *reading, u64 offset)
{
    Dwarf_Die unit;
    Dwarf_Attribute attribute;
    if (!dwarf_offdie(reading->dwarf, offset, &unit))
        return;
    reading->compiled_in = dwarf_formstring(dwarf_attr(&unit, DW_AT_comp_dir, &attribute));
    if (dwarf_getsrcfiles(&unit, &reading->files, &reading->file_count) != 0)
        reading->file_count = 0;
    walk_children(reading, &unit, &(struct source_line){0}, 0);

    for (size_t i = 0; i < reading->count; i++) {
        const struct line_request *request = &reading->requests[i];
        Dwarf_Line *row = dwarf_getsrc_die(&unit, request->address);
        int number;
        if (dwarf_lineno(row, &number) == 0) {
            request->line->file = whole_file_name(reading, dwarf_linesrc(row, NULL, NULL));
            request->line->line = (u32)number;
        }
    }
}

static int compare_requests(const void *a, const void *b)
{
    const struct line_request *first = a, *second = b;
    int order = compare_u64(first->unit, second->unit);
    return order ? order : compare_u64(first->address, second->address);
}

/* By unit, then address. They are often in order already. */
static void sort_requests(struct line_request *requests, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        if (compare_requests(&requests[i - 1], &requests[i]) > 0) {
            qsort(requests, count, sizeof *requests, compare_requests);
            return;
        }
    }
}

void dwarf_lines_find(Dwarf *dwarf, u64 dwarf_size, struct line_request *requests, size_t count,
                      struct arena *arena)
{
    struct reading reading = {.dwarf = dwarf, .arena = arena, .requests = requests, .count = count};
    reading.work_left = dwarf_size * WORK_PER_BYTE + (u64)count * WORK_PER_REQUEST;
    sort_requests(requests, count);
    if (place_by_index(&reading) < count)
        place_by_units(&reading);
    sort_requests(requests, count);

    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && requests[end].unit == requests[first].unit)
            end++;
        reading.requests = requests + first;
        reading.count = end - first;
        if (requests[first].unit)
            read_unit(&reading, requests[first].unit);
    }
    hash_free(&reading.file_names);
}
