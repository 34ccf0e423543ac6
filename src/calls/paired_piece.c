#include "calls/paired_piece.h"

#include <string.h>

void paired_piece_clear(struct paired_piece *piece)
{
    piece->runs.count = piece->steps.count = piece->frames.count = 0;
    piece->new_edges.count = piece->rows.count = piece->row_of_sample.count = 0;
    piece->function_bits = 0;
    piece->first_branch = NO_SAMPLE;
    VEC_RESERVE(&piece->rows, piece->decoded.output.samples.count);
    piece->rows.count = piece->decoded.output.samples.count;
}

void paired_piece_free(struct paired_piece *piece)
{
    decoded_piece_free(&piece->decoded);
    VEC_FREE(&piece->runs);
    VEC_FREE(&piece->steps);
    VEC_FREE(&piece->frames);
    VEC_FREE(&piece->new_edges);
    VEC_FREE(&piece->rows);
    VEC_FREE(&piece->row_of_sample);
}

void paired_piece_select_rows(struct paired_piece *piece, const struct setup *setup)
{
    const struct trace_output *output = &piece->decoded.output;
    VEC_RESERVE(&piece->row_of_sample, output->samples.count);
    piece->rows.count = 0; /* those that stay move down, in place */
    piece->row_of_sample.count = output->samples.count;
    memset(piece->row_of_sample.items, 0xff, output->samples.count * sizeof(u32)); /* NO_ROW */
    VEC_EACH (run, &piece->runs) {
        u32 first = run->first_row, end = first + run->row_count;
        run->first_row = (u32)piece->rows.count;
        for (u32 at = first; at < end; at++) {
            if (setup_selects_edge(setup, output->samples.items[at])) {
                piece->row_of_sample.items[at] = (u32)piece->rows.count;
                piece->rows.items[piece->rows.count++] = piece->rows.items[at];
            }
        }
        run->row_count = (u32)piece->rows.count - run->first_row;
        if (run->row_count && piece->row_of_sample.items[first] == NO_ROW)
            run->cycles = 0; /* they were those of a sample that is left out */
    }
}
