#include "cli/progress.h"

#include "base/text.h"
#include "cli/status.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { DRAW_EVERY_NS = 100000000, BAR_WIDTH = 24, USUAL_COLUMNS = 80 };

#define ERASE_TO_END "\033[K"

/* Not in struct progress, since a signal handler must be able to erase the bar. */
static atomic_bool is_on_screen;

static bool is_capable_terminal(void)
{
    const char *kind = getenv("TERM");
    return isatty(STDERR_FILENO) && !(kind && strcmp(kind, "dumb") == 0);
}

void progress_begin(struct progress *progress, int output, const char *output_name,
                    struct progress_options options)
{
    struct statvfs space;
    bool is_space_known = fstatvfs(output, &space) == 0 && space.f_blocks;
    *progress = (struct progress){
        .output_name = output_name,
        .free_bytes = is_space_known ? (u64)space.f_bavail * space.f_frsize : UINT64_MAX,
        .shows_bar = options.wants_bar || (!options.is_quiet && is_capable_terminal()),
        .is_quiet = options.is_quiet,
        .is_survey = options.is_survey,
        .began_ns = monotonic_ns(),
    };
}

void progress_erase(void)
{
    static const char erase[] = "\r" ERASE_TO_END;
    if (atomic_exchange(&is_on_screen, false))
        (void)!write(STDERR_FILENO, erase, sizeof erase - 1);
}

static int terminal_columns(void)
{
    struct winsize size;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : USUAL_COLUMNS;
}

static void draw(const struct conversion_progress *state, u64 elapsed_ns, bool is_survey)
{
    bool is_decoding = state->trace_bytes_done < state->trace_bytes;
    double share = is_decoding ? (double)state->trace_bytes_done / (double)state->trace_bytes : 1;
    char bar[BAR_WIDTH + 1] = {0};
    memset(bar, '-', BAR_WIDTH);
    memset(bar, '#', (size_t)(share * BAR_WIDTH));

    char outlook[64] = "";
    /* Before 1% is done, an estimate would be mostly noise. */
    double left_ns = share > 0.01 ? (double)elapsed_ns * (1 - share) / share : 0;
    if (!is_decoding)
        snprintf(outlook, sizeof outlook, ", writing calls and indexes");
    else if (left_ns >= 1e9)
        snprintf(outlook, sizeof outlook, ", %s left", text_duration((u64)left_ns).text);

    char line[160];
    if (is_survey)
        snprintf(line, sizeof line, "[%s] %3d%%  %s of trace%s", bar, (int)(share * 100),
                 text_size(state->trace_bytes_done).text, outlook);
    else
        snprintf(line, sizeof line, "[%s] %3d%%  %s sample%s%s", bar, (int)(share * 100),
                 text_count(state->samples).text, text_plural(state->samples), outlook);
    is_on_screen = true;
    /* A line that wrapped could not be drawn over. */
    fprintf(stderr, "\r%.*s" ERASE_TO_END, terminal_columns() - 1, line);
}

/* Once, if it will not fit, or will be so large that a survey is the better way. */
static void warn_of_size(struct progress *progress, u64 size)
{
    const u64 large_size = UINT64_C(3000000000);
    bool is_too_large = size > progress->free_bytes;
    if (progress->has_warned ||
        !(is_too_large || (size > large_size && !progress->is_survey && !progress->is_quiet)))
        return;
    progress->has_warned = true;
    progress_erase();
    if (!is_too_large)
        status_say(
            "%s will need about %s. With --survey it would be a hundredth of that or less, and `pt2db zoom` "
            "would give any slow call whole",
            progress->output_name, text_size(size).text);
    else
        status_say(
            "warning: %s will need about %s, and %s is free; %s, --time, --shard, --cpu%s make it smaller",
            progress->output_name, text_size(size).text, text_size(progress->free_bytes).text,
            progress->is_survey ? "a longer --survey=DURATION" : "--survey, --calls-only",
            progress->is_survey ? " or --tid" : ", --tid or --itrace=cr");
}

void progress_update(void *context, const struct conversion_progress *state)
{
    struct progress *progress = context;
    warn_of_size(progress, state->estimated_size);
    if (!progress->shows_bar)
        return;
    u64 now_ns = monotonic_ns();
    if (now_ns >= progress->next_draw_ns) {
        progress->next_draw_ns = now_ns + DRAW_EVERY_NS;
        draw(state, now_ns - progress->began_ns, progress->is_survey);
    }
}
