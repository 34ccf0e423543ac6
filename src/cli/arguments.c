#include "cli/arguments.h"

#include "base/duration.h"
#include "base/lines.h"
#include "image/name_parts.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>

/* Both are far above any use. A range of CPUs is stored number by number, so it needs some bound. */
enum { HIGHEST_CPU = 65535, MOST_SHARDS = 1000000 };

/* In UTF-8. Text that is pasted from a web page may have the first, and a file from Windows the second. */
static const char NO_BREAK_SPACE[] = "\xc2\xa0";
static const char BYTE_ORDER_MARK[] = "\xef\xbb\xbf";

/* ---- Scanning. Each take_*() moves `*at` past what it names, and is false if that is not next. ---- */

static bool take_word(const char **at, const char *word)
{
    size_t length = strlen(word);
    if (strncmp(*at, word, length) != 0)
        return false;
    *at += length;
    return true;
}

static bool take_any_of(const char **at, const char *characters)
{
    size_t length = strspn(*at, characters);
    *at += length;
    return length > 0;
}

static bool take_spaces(const char **at)
{
    const char *start = *at;
    while (take_any_of(at, " \t\r\n") || take_word(at, NO_BREAK_SPACE))
        continue;
    return *at != start;
}

/* With any spaces around it. If it is not next, they are not taken either. */
static bool take_mark(const char **at, const char *mark)
{
    const char *next = *at;
    take_spaces(&next);
    if (!take_word(&next, mark))
        return false;
    take_spaces(&next);
    *at = next;
    return true;
}

static bool is_at_end(const char *at)
{
    take_spaces(&at);
    return !*at;
}

/* Between the items of a list: a comma, or only spaces, as pidof and pgrep print them. */
static bool take_separator(const char **at)
{
    return take_mark(at, ",") || take_spaces(at);
}

static bool is_at_digit(const char *at)
{
    return isdigit((u8)*at);
}

static bool take_in_base(const char **at, int base, u64 most, u64 *number)
{
    if (!is_at_digit(*at))
        return false;
    char *end;
    errno = 0;
    u64 value = strtoull(*at, &end, base);
    if (errno || value > most)
        return false;
    *number = value;
    *at = end;
    return true;
}

static bool take_number(const char **at, u64 most, u64 *number)
{
    return take_in_base(at, 10, most, number);
}

/*
 * A number with up to `places` decimals, times 10^places. Exact, as a double would not be for a time in ns.
 */
static bool take_decimal(const char **at, int places, u64 *scaled)
{
    const char *next = *at;
    u64 value = 0;
    bool has_digits = take_number(&next, UINT64_MAX, &value);
    bool has_point = take_word(&next, ".");
    for (int place = 0; place < places; place++) {
        bool is_given = has_point && is_at_digit(next);
        u64 digit = is_given ? (u64)(*next++ - '0') : 0;
        has_digits |= is_given;
        if (__builtin_mul_overflow(value, 10, &value) || __builtin_add_overflow(value, digit, &value))
            return false;
    }
    if (!has_digits || is_at_digit(next))
        return false;
    *scaled = value;
    *at = next;
    return true;
}

bool arguments_number(const char *text, u64 least, u64 most, u64 *number, struct error *error)
{
    take_spaces(&text);
    if (take_number(&text, most, number) && is_at_end(text) && *number >= least)
        return true;
    return error_set(error, "expected a number from %" PRIu64 " to %" PRIu64, least, most);
}

/* ---- --itrace ---- */

enum {
    /* The three defaults are perf's. */
    DEFAULT_PERIOD_NS = 100000,
    DEFAULT_CALL_CHAIN = 16,
    DEFAULT_BRANCH_STACK = 64,
    QUICKEST = 2, /* qq */
};

/* What may stand between the letters. */
static const char ITRACE_GAPS[] = " \t\r\n,";

static u32 events_of_letter(char letter)
{
    static const struct {
        char letter;
        u32 events;
    } letters[] = {
        {'b', ITRACE_BRANCHES},
        {'c', ITRACE_BRANCHES | ITRACE_CALLS},
        {'r', ITRACE_BRANCHES | ITRACE_RETURNS},
        {'x', ITRACE_TRANSACTIONS},
        {'w', ITRACE_PTWRITE},
        {'p', ITRACE_POWER},
        {'o', ITRACE_PEBS},
        {'I', ITRACE_INTERRUPTS},
        {'e', ITRACE_ERRORS},
        {'i', ITRACE_INSTRUCTIONS},
    };
    for (size_t i = 0; i < COUNT_OF(letters); i++)
        if (letters[i].letter == letter)
            return letters[i].events;
    return 0;
}

/*
 * What follows 'i'. The last unit matches anything, so a bare number is ns. A period of 0 is every
 * instruction.
 */
static bool take_period(const char **at, struct itrace_options *itrace, struct error *error)
{
    static const struct {
        const char *name;
        enum period_unit unit;
        u64 factor;
    } units[] = {
        {"i", PERIOD_INSTRUCTIONS, 1}, {"t", PERIOD_TICKS, 1}, {"ms", PERIOD_NS, 1000000},
        {"us", PERIOD_NS, 1000},       {"ns", PERIOD_NS, 1},   {"", PERIOD_NS, 1},
    };
    u64 period = DEFAULT_PERIOD_NS;
    size_t unit = COUNT_OF(units) - 1;
    take_any_of(at, ITRACE_GAPS);
    if (take_number(at, UINT64_MAX, &period)) {
        take_any_of(at, ITRACE_GAPS);
        for (unit = 0; !take_word(at, units[unit].name);)
            unit++;
    }
    if (is_at_digit(*at) || __builtin_mul_overflow(period, units[unit].factor, &itrace->period))
        return error_set(error, "the period of 'i' is out of range");
    itrace->period_unit = period ? units[unit].unit : PERIOD_INSTRUCTIONS;
    return true;
}

static bool take_chain_size(const char **at, char letter, u32 *size, struct error *error)
{
    u64 number = letter == 'g' ? DEFAULT_CALL_CHAIN : DEFAULT_BRANCH_STACK;
    take_any_of(at, ITRACE_GAPS);
    if (is_at_digit(*at) && (!take_number(at, LONGEST_HISTORY, &number) || !number))
        return error_set(error, "the size of '%c' must be from 1 to %d", letter, LONGEST_HISTORY);
    *size = (u32)number;
    return true;
}

static bool take_itrace_letter(const char **at, struct itrace_options *itrace, struct error *error)
{
    char letter = *(*at)++;
    itrace->events |= events_of_letter(letter);
    switch (letter) {
    case 'i':
        return take_period(at, itrace, error);
    case 'g':
        return take_chain_size(at, letter, &itrace->call_chain_size, error);
    case 'G': /* ordinary samples get the trace's whole stack unasked */
        return take_chain_size(at, letter, &(u32){0}, error);
    case 'l':
        return take_chain_size(at, letter, &itrace->branch_stack_size, error);
    case 's':
        return take_number(at, UINT64_MAX, &itrace->skip) ||
               error_set(error, "'s' needs the number of samples to skip");
    case 'q':
        itrace->quick += itrace->quick < QUICKEST;
        return true;
    case 'Z':
        itrace->is_timeless = true;
        return true;
    case 'e':
        return (**at != '+' && **at != '-') ||
               error_set(error, "flags after 'e' are not supported: every error is stored");
    default:
        return events_of_letter(letter) ||
               error_set(error, "'%c' is not supported; the letters are b c r x w p o I e i g G l s q Z",
                         letter);
    }
}

bool arguments_itrace(const char *text, struct selection *selection, struct error *error)
{
    for (take_any_of(&text, ITRACE_GAPS); *text; take_any_of(&text, ITRACE_GAPS))
        if (!take_itrace_letter(&text, &selection->itrace, error))
            return false;
    return true;
}

/* ---- --time ---- */

/* These turn a percentage into millionths (WHOLE_SHARE), and seconds into ns. */
enum { PERCENT_PLACES = 4, SECOND_PLACES = 9 };

static const char SHARE_FORMS[] = "expected parts of 100%, such as 10%/2 or 0%-10%,30%-40%";
static const char CLOCK_FORMS[] = "expected START,STOP in seconds or as dates, such as 1234.567,1234.789 or "
                                  "2025-03-01T12:00:00Z,2025-03-01T12:00:00.5Z";

static bool take_percent(const char **at, u64 *share)
{
    if (!take_decimal(at, PERCENT_PLACES, share))
        return false;
    take_spaces(at);
    return take_word(at, "%") && *share <= WHOLE_SHARE;
}

/*
 * A%-B%; or A%/N, the N-th slice of that size; or A%, the first such slice. That must stand alone, or 10%,20%
 * would quietly begin at 0%.
 */
static bool take_share_window(const char **at, bool is_first, struct time_window *window)
{
    u64 share, slice = 1;
    window->is_share = true;
    if (!take_percent(at, &share))
        return false;
    if (take_mark(at, "-")) {
        window->from = share;
        return take_percent(at, &window->to);
    }
    if (take_mark(at, "/") ? !take_number(at, WHOLE_SHARE, &slice) : !is_first || !is_at_end(*at))
        return false;
    window->to = share * slice;
    window->from = window->to - share;
    return window->to && window->to <= WHOLE_SHARE;
}

/* One end of a range. */
struct instant {
    bool is_given, is_date;
    u64 ns;
};

/* Succeeds also if none is next. */
static bool take_instant(const char **at, struct instant *instant, struct error *error)
{
    instant->is_date = date_is_next(*at);
    instant->is_given =
        instant->is_date ? date_take(at, &instant->ns, error) : take_decimal(at, SECOND_PLACES, &instant->ns);
    return instant->is_given || !instant->is_date;
}

/* Whether START,STOP is next, with both ends and no space in it. */
static bool is_at_closed_range(const char *at)
{
    struct instant start = {0};
    struct error ignored;
    return take_instant(&at, &start, &ignored) && start.is_given && take_word(&at, ",") && is_at_digit(at);
}

/*
 * START,STOP, either of which may be left out; between dates a slash serves too. As in perf, a STOP of 0 is
 * the end, and spaces part ranges. So "1, 2" could be two ranges without an end, and "1 2" too. Nobody means
 * that: the first is one range, and the second is refused. Only in "5, 1,2" is the end left open.
 */
static bool take_clock_window(const char **at, bool is_first, struct time_window *window, struct error *error)
{
    struct instant start = {0}, stop = {0};
    if (!take_instant(at, &start, error))
        return false;
    if (start.is_given)
        take_spaces(at);
    bool has_comma = take_word(at, ",") || (start.is_date && take_word(at, "/"));
    if (!has_comma && !(start.is_given && is_first && !**at))
        return error_set(error, "%s", CLOCK_FORMS);

    const char *next = *at;
    bool is_open = take_spaces(&next) && (start.is_given ? is_at_closed_range(next) : !is_first);
    if (!is_open && !take_instant(&next, &stop, error))
        return false;
    if (stop.is_given)
        *at = next;
    else if (!start.is_given && !is_first)
        return error_set(error, "%s", CLOCK_FORMS);
    if (start.is_given && stop.is_given && start.is_date != stop.is_date)
        return error_set(error, "seconds and dates cannot be mixed");
    *window = (struct time_window){start.ns, stop.ns ? stop.ns : UINT64_MAX,
                                   .is_date = start.is_date || stop.is_date};
    return true;
}

static int compare_windows(const void *a, const void *b)
{
    return compare_u64(((const struct time_window *)a)->from, ((const struct time_window *)b)->from);
}

static void merge_windows(struct selection *selection)
{
    VEC_SORT(&selection->windows, compare_windows);
    struct time_window *last = selection->windows.items;
    VEC_EACH (window, &selection->windows) {
        if (window->from <= last->to)
            last->to = max_u64(last->to, window->to);
        else
            *++last = *window;
    }
    selection->windows.count = (size_t)(last - selection->windows.items) + 1;
}

static bool add_window(struct selection *selection, struct time_window window, struct error *error)
{
    const struct time_window *first = selection->windows.count ? selection->windows.items : &window;
    if (first->is_share != window.is_share || first->is_date != window.is_date)
        return error_set(error, "percentages, seconds and dates cannot be mixed");
    if (window.from > window.to)
        return error_set(error, "a range ends before it starts");
    VEC_PUSH(&selection->windows, window);
    return true;
}

bool arguments_time(const char *text, struct selection *selection, struct error *error)
{
    bool is_share = strchr(text, '%') != NULL;
    take_spaces(&text);
    for (bool is_first = true; is_first || *text; is_first = false) {
        struct time_window window = {0};
        if (is_share && !take_share_window(&text, is_first, &window))
            return error_set(error, "%s", SHARE_FORMS);
        if (!is_share && !take_clock_window(&text, is_first, &window, error))
            return false;
        if (*text && !(is_share ? take_separator(&text) : take_spaces(&text)))
            return error_set(error, "%s", is_share ? SHARE_FORMS : CLOCK_FORMS);
        if (!add_window(selection, window, error))
            return false;
    }
    merge_windows(selection);
    return true;
}

/* ---- Lists ---- */

bool arguments_cpus(const char *text, struct selection *selection, struct error *error)
{
    u64 first, last;
    take_spaces(&text);
    while (take_number(&text, HIGHEST_CPU, &first)) {
        last = first;
        if (take_mark(&text, "-") && (!take_number(&text, HIGHEST_CPU, &last) || last < first))
            break;
        for (u64 cpu = first; cpu <= last; cpu++)
            VEC_PUSH(&selection->cpus, (i32)cpu);
        if (is_at_end(text))
            return true;
        if (!take_separator(&text))
            break;
    }
    return error_set(error, "expected CPU numbers up to %d, such as 0,2,4-7", HIGHEST_CPU);
}

static bool parse_ids(const char *text, struct selection *selection, bool are_pids, struct error *error)
{
    take_spaces(&text);
    for (u64 id; take_number(&text, INT32_MAX, &id);) {
        if (are_pids)
            VEC_PUSH(&selection->pids, (i32)id);
        else
            VEC_PUSH(&selection->tids, (i32)id);
        if (is_at_end(text))
            return true;
        if (!take_separator(&text))
            break;
    }
    return error_set(error, "expected numbers, such as 1234,1240");
}

bool arguments_pids(const char *text, struct selection *selection, struct error *error)
{
    return parse_ids(text, selection, true, error);
}

bool arguments_tids(const char *text, struct selection *selection, struct error *error)
{
    return parse_ids(text, selection, false, error);
}

/* Cuts the spaces off both ends, in place. */
static char *trim(char *text)
{
    const char *start = text;
    take_spaces(&start);
    text += start - text;
    char *end = text;
    while (!is_at_end(end))
        end++;
    *end = '\0';
    return text;
}

/* A thread's name may really begin or end with a space, as when the kernel cuts it short, so both count. */
static void add_comm(struct selection *selection, const char *name)
{
    char *copy = mem_strdup(name);
    const char *trimmed = trim(copy);
    if (*trimmed)
        VEC_PUSH(&selection->comms, mem_strdup(trimmed));
    if (*trimmed && strcmp(trimmed, name) != 0)
        VEC_PUSH(&selection->comms, mem_strdup(name));
    free(copy);
}

static bool add_comms_from_file(const char *path, struct selection *selection, struct error *error)
{
    struct text file;
    if (!lines_read_file(&file, path, error))
        return false;
    char *text = mem_printf("%.*s", (int)min_u64(file.size, INT32_MAX), file.at), *rest;
    bool is_text = strlen(text) == file.size;
    for (const char *line = strtok_r(text, "\r\n", &rest); line; line = strtok_r(NULL, "\r\n", &rest)) {
        take_word(&line, BYTE_ORDER_MARK);
        add_comm(selection, line);
    }
    free(text);
    lines_release(&file);
    return is_text || error_set(error, "%s: holds a NUL byte; save it as UTF-8", path);
}

bool arguments_comms(const char *text, struct selection *selection, struct error *error)
{
    size_t count_before = selection->comms.count;
    char *list = mem_strdup(text), *rest;
    bool is_read = true;
    for (char *name = strtok_r(list, ",", &rest); name && is_read; name = strtok_r(NULL, ",", &rest)) {
        const char *path = name;
        if (take_mark(&path, "file://"))
            is_read = add_comms_from_file(trim(name + (path - name)), selection, error);
        else
            add_comm(selection, name);
    }
    free(list);
    return is_read && (selection->comms.count > count_before || error_set(error, "no name is given"));
}

/* False if it has none. */
static bool add_function_names(const char *text, name_list *names)
{
    size_t count_before = names->count;
    for (const char *end = text; *text; text = end + (*end == ',')) {
        for (end = text; *end && *end != ',';)
            end = name_part_end(text, end);
        char *name = mem_printf("%.*s", (int)(end - text), text);
        const char *trimmed = trim(name);
        if (*trimmed)
            VEC_PUSH(names, mem_strdup(trimmed));
        free(name);
    }
    return names->count > count_before;
}

static void free_names(name_list *names)
{
    VEC_EACH (name, names)
        free(*name);
    VEC_FREE(names);
}

bool arguments_inlines(const char *text, struct selection *selection, struct error *error)
{
    selection->follows_inlines = true;
    return add_function_names(text, &selection->inline_names) ||
           error_set(error, "no name is given; leave out the = for all inlined functions");
}

void arguments_forget_inline_names(struct selection *selection)
{
    free_names(&selection->inline_names);
}

bool arguments_survey(const char *text, struct selection *selection, struct error *error)
{
    i64 threshold;
    if (!duration_read(text, &threshold))
        return error_set(error, "expected a duration, such as 500ns, 10us or 1.5ms");
    selection->survey.is_wanted = true;
    selection->survey.threshold = (u64)threshold;
    return true;
}

bool arguments_functions(const char *text, struct selection *selection, struct error *error)
{
    return add_function_names(text, &selection->survey.functions) || error_set(error, "no name is given");
}

bool arguments_shard(const char *text, struct selection *selection, struct error *error)
{
    u64 shard, count;
    take_spaces(&text);
    if (!take_number(&text, MOST_SHARDS, &shard) || !take_mark(&text, "/") ||
        !take_number(&text, MOST_SHARDS, &count) || !is_at_end(text) || !shard || shard > count)
        return error_set(error, "expected K/N, with K from 1 to N and N up to %d", MOST_SHARDS);
    selection->shard = (u32)shard;
    selection->shard_count = (u32)count;
    return true;
}

/* ---- --vm-time-correlation ---- */

/* OFFSET, or OFFSET:VMCS,VMCS... Numbers are as in C, and an offset may be negative. */
static bool take_tsc_offset(const char **at, struct selection *selection)
{
    struct tsc_offset known = {0};
    bool is_negative = take_word(at, "-");
    if (!take_in_base(at, 0, UINT64_MAX, &known.offset))
        return false;
    if (is_negative)
        known.offset = -known.offset;
    take_spaces(at);
    if (!take_word(at, ":")) {
        VEC_PUSH(&selection->tsc_offsets, known);
        return true;
    }
    take_spaces(at);
    do {
        if (!take_in_base(at, 0, UINT64_MAX, &known.vmcs) || !known.vmcs)
            return false;
        VEC_PUSH(&selection->tsc_offsets, known);
    } while (take_mark(at, ","));
    take_spaces(at);
    return true;
}

bool arguments_vm_time(const char *text, struct selection *selection, bool *is_dry_run, struct error *error)
{
    take_spaces(&text);
    *is_dry_run |= take_word(&text, "dry-run");
    for (take_spaces(&text); *text;)
        if (!take_tsc_offset(&text, selection))
            return error_set(error, "expected [dry-run] [OFFSET[:VMCS[,VMCS]...]]...");
    return true;
}

void arguments_free(struct selection *selection)
{
    free_names(&selection->comms);
    free_names(&selection->inline_names);
    free_names(&selection->survey.functions);
    VEC_FREE(&selection->windows);
    VEC_FREE(&selection->cpus);
    VEC_FREE(&selection->pids);
    VEC_FREE(&selection->tids);
    VEC_FREE(&selection->tsc_offsets);
}
