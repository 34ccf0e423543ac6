#include "cli/summary.h"

#include "base/text.h"

#include <string.h>

/* So that one kind with thousands of causes does not hide the others. */
enum { MOST_CAUSES_OF_A_KIND = 5 };

static void print_stored(FILE *out, const char *database, const struct conversion_result *result)
{
    u64 branch_rows = result->branches - result->rowless_branches;
    const struct {
        u64 count;
        const char *one, *many;
    } totals[] = {
        {branch_rows, "branch", "branches"},
        {result->rowless_branches, "branch in totals only", "branches in totals only"},
        {result->samples - min_u64(result->samples, branch_rows), branch_rows ? "other sample" : "sample",
         branch_rows ? "other samples" : "samples"},
        {result->calls, "call", "calls"},
        {result->unstored_calls, "short call in totals only", "short calls in totals only"},
        {result->context_switches, "context switch", "context switches"},
        {result->threads, "thread", "threads"},
    };
    text_print(out, database);
    fputs(result->samples || result->branches || result->calls ? ":" : ": no samples,", out);
    for (size_t i = 0; i < COUNT_OF(totals); i++)
        if (totals[i].count)
            fprintf(out, " %s %s,", text_count(totals[i].count).text,
                    totals[i].count == 1 ? totals[i].one : totals[i].many);
    fprintf(out, " %s\n", text_size(result->database_bytes).text);
}

static void print_speed(FILE *out, const struct conversion_result *result, u64 wall_ns)
{
    enum { FEWEST_FOR_A_RATE = 100000 }; /* with fewer, the time is mostly that of starting up */
    fputs("Converted ", out);
    if (result->trace_bytes)
        fprintf(out, "%s of trace ", text_size(result->trace_bytes).text);
    fprintf(out, "in %s", text_duration(wall_ns).text);
    if (result->branches >= FEWEST_FOR_A_RATE)
        fprintf(out, " (%.1f million branches a second)", (double)result->branches * 1e3 / (double)wall_ns);
    fputs(".\n", out);
}

static void print_remedy(FILE *out, const char *remedy)
{
    if (!remedy || !*remedy)
        return;
    fputs("    remedy: ", out);
    text_print(out, remedy);
    fputc('\n', out);
}

/* Prints the causes of one kind of loss. Where several in a row have the same remedy, it follows the last. */
static void print_kind(FILE *out, const struct conversion_result *result, enum problem_kind kind)
{
    u64 causes = 0, unlisted = 0;
    const char *remedy = NULL;
    fprintf(out, "  %s\n", problem_kind_name(kind));
    for (size_t i = 0; i < result->losses.count; i++) {
        const struct loss *loss = &result->losses.items[i];
        if (loss->kind != kind)
            continue;
        if (++causes > MOST_CAUSES_OF_A_KIND) {
            unlisted += loss->count;
            continue;
        }
        if (remedy && (!loss->remedy || strcmp(remedy, loss->remedy) != 0))
            print_remedy(out, remedy);
        remedy = loss->remedy;
        fprintf(out, "    %s x ", text_count(loss->count).text);
        text_print(out, loss->message);
        fputc('\n', out);
    }
    if (causes > MOST_CAUSES_OF_A_KIND) {
        u64 others = causes - MOST_CAUSES_OF_A_KIND;
        fprintf(out, "    %s x %s other cause%s\n", text_count(unlisted).text, text_count(others).text,
                text_plural(others));
    }
    print_remedy(out, remedy);
}

static void suggest_query(FILE *out, const char *purpose, const char *database, const char *query)
{
    char *word = text_shell_word(database);
    fprintf(out, "%s: pt2db query ", purpose);
    text_print(out, word);
    fprintf(out, " %s", query);
    free(word);
}

static void print_losses(FILE *out, const char *database, const struct conversion_result *result)
{
    if (!result->errors) {
        fputs("Nothing was lost.\n", out);
        return;
    }
    fprintf(out, "Not everything could be stored. The table `errors` has %s row%s:\n",
            text_count(result->errors).text, text_plural(result->errors));
    bool is_printed[PROBLEM_KIND_COUNT] = {0};
    for (size_t i = 0; i < result->losses.count; i++) {
        const struct loss *loss = &result->losses.items[i];
        if (!is_printed[loss->kind])
            print_kind(out, result, loss->kind);
        is_printed[loss->kind] = true;
    }
    suggest_query(out, "For details", database, "holes\n");
}

void summary_print(FILE *out, const char *database, const struct conversion_result *result, u64 wall_ns)
{
    print_stored(out, database, result);
    print_speed(out, result, wall_ns);
    print_losses(out, database, result);
    if (result->zoomed_call_id) {
        suggest_query(out, "For the cause", database, "blame");
        fprintf(out, " call=%llu", (unsigned long long)result->zoomed_call_id);
        if (result->zoomed_until_id)
            fprintf(out, " until=%llu", (unsigned long long)result->zoomed_until_id);
        fputc('\n', out);
    } else if (result->unstored_calls) {
        suggest_query(out, "For the slow calls", database, "outliers\n");
    }
}

/* Fixed units, since programs read this. */
void summary_print_timings(FILE *out, const struct timings *timings)
{
    fprintf(
        out,
        "timings: wall %.1f ms, cpu %.1f ms, serial %.1f ms (%.1f%% of cpu), jobs %u, peak memory %.1f MB\n",
        (double)timings->wall_ns / 1e6, (double)timings->cpu_ns / 1e6, (double)timings->serial_ns / 1e6,
        100 * (double)timings->serial_ns / (double)max_u64(timings->cpu_ns, 1), timings->jobs,
        (double)timings->peak_bytes / 1e6);
}
