#include "calls/paired_piece.h"

static u32 branch_events(const struct setup *setup)
{
    return setup->events & (ITRACE_BRANCHES | ITRACE_CALLS | ITRACE_RETURNS);
}

void paired_piece_clear(struct paired_piece *piece, const struct setup *setup)
{
    size_t sample_count = piece->decoded.output.samples.count;
    piece->runs.count = piece->steps.count = piece->frames.count = 0;
    piece->new_edges.count = piece->rows.count = 0;
    piece->function_bits = 0;
    piece->first_branch = NO_SAMPLE;
    piece->has_all_rows = !piece->decoded.piece->stream || branch_events(setup) == ITRACE_BRANCHES;
    bitset_reset(&piece->samples_with_rows, sample_count);
    if (piece->has_all_rows) {
        VEC_RESERVE(&piece->rows, sample_count);
        piece->rows.count = sample_count;
    }
}

void paired_piece_free(struct paired_piece *piece)
{
    decoded_piece_free(&piece->decoded);
    VEC_FREE(&piece->runs);
    VEC_FREE(&piece->steps);
    VEC_FREE(&piece->frames);
    VEC_FREE(&piece->new_edges);
    VEC_FREE(&piece->rows);
    bitset_free(&piece->samples_with_rows);
}

/* ---- Rows ---- */

void paired_piece_note_event(struct paired_piece *piece, const struct setup *setup, u32 sample)
{
    if (!piece->decoded.piece->stream)
        return;
    if (setup_selects_edge(setup, piece->decoded.output.samples.items[sample]))
        bitset_add(&piece->samples_with_rows, sample);
    else
        piece->has_all_rows = false;
}

/* Until now, a run's rows have been its samples. */
static void select_rows(struct paired_piece *piece, const struct setup *setup)
{
    const struct edge **samples = piece->decoded.output.samples.items;
    struct bitset *with_rows = &piece->samples_with_rows;
    if (branch_events(setup))
        VEC_EACH (run, &piece->runs)
            for (u32 at = run->first_row; at < run->first_row + run->row_count; at++)
                if (setup_selects_edge(setup, samples[at]))
                    bitset_add(with_rows, at);
    bitset_count(with_rows);
    piece->rows.count = 0;
    BITSET_EACH (sample, with_rows)
        VEC_PUSH(&piece->rows, samples[sample]->index);
    VEC_EACH (run, &piece->runs) {
        u32 first = run->first_row, end = first + run->row_count;
        run->first_row = (u32)bitset_rank(with_rows, first);
        run->row_count = (u32)bitset_rank(with_rows, end) - run->first_row;
        if (run->row_count && !bitset_has(with_rows, first))
            run->cycles = 0; /* they were those of a sample that is left out */
    }
}

/* ---- Runs ---- */

static struct paired_run paired_run_for(const struct decoded_piece *decoded, const struct setup *setup,
                                        const struct run *run, u32 end)
{
    bool is_dropped = run_is_dropped(decoded, setup, run);
    u64 time_ns = setup->shows_time ? run->time_ns : 0;
    if (!decoded->piece->stream)
        time_ns = decoded->output.extras.items[run->extra - 1].time_ns;
    return (struct paired_run){.order = run->time_ns,
                               .time_ns = time_ns,
                               .cycles = run->cycles,
                               .first_row = run->first,
                               .row_count = is_dropped ? 0 : end - run->first,
                               .owner = run->owner,
                               .state = run->state,
                               .hole = run->hole,
                               .extra = run->extra,
                               .is_dropped = is_dropped};
}

/* What is handed over is due only with the step that it is handed over for. */
static size_t steps_due(const struct paired_piece *piece, size_t due, size_t *next, u64 run)
{
    for (; *next < piece->steps.count && piece->steps.items[*next].place.run <= run; ++*next)
        if (piece->steps.items[*next].kind >= STEP_SAMPLE)
            due = *next + 1;
    return due;
}

static void renumber_runs(struct paired_piece *piece, struct bitset *listed)
{
    bitset_count(listed);
    VEC_EACH (step, &piece->steps)
        step->place.run = (u32)bitset_rank(listed, step->place.run);
    VEC_EACH (frame, &piece->frames) {
        frame->entered.run = (u32)bitset_rank(listed, frame->entered.run);
        frame->left.run = (u32)bitset_rank(listed, frame->left.run);
    }
}

void paired_piece_list_runs(struct paired_piece *piece, const struct setup *setup, struct bitset *listed)
{
    const struct trace_output *output = &piece->decoded.output;
    size_t detail = 0, next_step = 0, step_end = 0;
    bool skips_runs = false;
    BITSET_EACH (index, listed) {
        u32 end = output_run_end(output, index);
        struct paired_run run = paired_run_for(&piece->decoded, setup, &output->runs.items[index], end);
        while (detail < output->details.count && output->details.items[detail].sample < end)
            detail++;
        run.detail_end = (u32)detail;
        run.step_end = (u32)(step_end = steps_due(piece, step_end, &next_step, index));
        skips_runs = index != piece->runs.count;
        VEC_PUSH(&piece->runs, run);
    }
    if (skips_runs)
        renumber_runs(piece, listed);
    if (!piece->has_all_rows)
        select_rows(piece, setup);
}
