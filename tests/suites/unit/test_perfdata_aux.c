/* How trace data is sorted into streams and split into extents. */
#include "perfdata/aux.h"
#include "perfdata/event_table.h"
#include "perfdata/settings.h"
#include "support/perf_checks.h"

static const char letters[] = "abcdefghijklmnopqrstuvwxyz";

static struct perf_builder begin(struct perf_trace trace)
{
    struct perf_builder perf = {0};
    perf_begin_pt(&perf, trace);
    perf_at(&perf, 100, 1, 10, 11);
    return perf;
}

static struct perf_builder begin_per_cpu(void)
{
    return begin((struct perf_trace){.is_per_cpu = true, .is_timed = true, .config = PERF_PT_TSC});
}

static const struct aux_stream *stream_at(const struct recording *recording, size_t index)
{
    size_t count;
    const struct aux_stream *streams = recording_aux_streams(recording, &count);
    assert_true(index < count);
    return &streams[index];
}

/*
 * Each extent's bytes, after '+' if it is contiguous, '!' for lost data and '~' for a snapshot. Zeros are
 * '.'.
 */
static void assert_stream(const struct recording *recording, size_t index, const char *expected)
{
    const struct aux_stream *stream = stream_at(recording, index);
    VEC(char) text = {0};
    for (const struct aux_extent *extent = stream->extents; extent < stream->extents + stream->extent_count;
         extent++) {
        VEC_PUSH(&text, "+!~"[extent->join]);
        for (size_t i = 0; i < extent->size; i++)
            VEC_PUSH(&text, extent->bytes[i] ? (char)extent->bytes[i] : '.');
    }
    assert_int_equal(stream->size, text.count - stream->extent_count);
    VEC_PUSH(&text, '\0');
    assert_string_equal(text.items, expected);
    VEC_FREE(&text);
}

static void assert_only_stream(struct perf_builder *perf, const char *expected)
{
    struct recording *recording = perf_open(perf);
    assert_stream(recording, 0, expected);
    assert_int_equal(recording_problems(recording)->count, 0);
    perf_close(perf, recording);
}

static void streams_are_sorted_and_may_be_sparse(void **state)
{
    (void)state;
    struct perf_builder perf = begin_per_cpu();
    perf_at(&perf, 100, 4099, 10, 11);
    perf_add_trace(&perf, "abc", 3, 0);
    perf_at(&perf, 200, 1, 10, 11);
    perf_add_trace(&perf, "xy", 2, 0);
    perf_at(&perf, 300, 4099, 10, 11);
    perf_add_trace(&perf, "defghijkl", 9, 0);
    struct recording *recording = perf_open(&perf);
    assert_stream(recording, 0, "+xy");
    assert_stream(recording, 1, "+abc+defghijkl");
    const struct aux_stream *stream = stream_at(recording, 1);
    assert_true(stream->idx == 3 && stream->cpu == 4099 && stream->tid == -1);
    const struct aux_extent *second = &stream->extents[1];
    assert_true(second->aux_offset == 3 && second->reference_tsc == 300 && second->tid == -1);
    assert_true(second->earliest == 100 && second->latest == 300);
    assert_ptr_equal(second->bytes, perf.file.items + second->file_offset);
    perf_close(&perf, recording);
}

static void without_aux_records_only_the_next_offset_tells_of_padding(void **state)
{
    (void)state;
    struct perf_builder perf = begin_per_cpu();
    perf_add_auxtrace(&perf, 0, "abc", 3);
    perf_add_auxtrace(&perf, 3, "de", 2);
    assert_only_stream(&perf, "+abc+de......");
}

static void a_truncated_record_splits_its_payload(void **state)
{
    (void)state;
    struct perf_builder perf = begin_per_cpu();
    perf_add_aux(&perf, 0, 2, 0);
    perf_add_aux(&perf, 2, 3, PERF_AUX_FLAG_TRUNCATED);
    perf_add_aux(&perf, 5, 2, PERF_AUX_FLAG_PARTIAL);
    perf_add_aux(&perf, 7, 4, PERF_AUX_FLAG_COLLISION);
    perf_add_auxtrace(&perf, 0, letters, 11);
    assert_only_stream(&perf, "+abcde!fg!hijk");
}

static void each_truncated_record_is_one_loss(void **state)
{
    (void)state;
    struct perf_builder perf = begin_per_cpu();
    perf_add_aux(&perf, 0, 0, PERF_AUX_FLAG_TRUNCATED);
    perf_add_trace(&perf, "ab", 2, PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL);
    perf_add_aux(&perf, 2, 0, PERF_AUX_FLAG_TRUNCATED);
    perf_add_trace(&perf, "cd", 2, PERF_AUX_FLAG_TRUNCATED);
    assert_only_stream(&perf, "!ab!!cd!");
}

static void an_aux_record_may_follow_its_data(void **state)
{
    (void)state;
    struct perf_builder perf = begin_per_cpu();
    perf_add_auxtrace(&perf, 0, letters, 8);
    perf_add_aux(&perf, 0, 10, PERF_AUX_FLAG_TRUNCATED);
    perf_add_auxtrace(&perf, 8, letters + 8, 4);
    perf_add_aux(&perf, 10, 2, 0);
    assert_only_stream(&perf, "+abcdefgh+ij!kl");
}

static void a_jump_in_the_offsets_is_one_loss(void **state)
{
    (void)state;
    struct perf_builder perf = begin_per_cpu();
    perf.aux_offsets[1] = 64;
    perf_add_trace(&perf, "ab", 2, 0);
    perf.aux_offsets[1] = 128;
    perf_add_trace(&perf, "cd", 2, PERF_AUX_FLAG_TRUNCATED);
    perf.aux_offsets[1] = 256;
    perf_add_trace(&perf, "ef", 2, 0);
    perf_add_auxtrace(&perf, 0, letters, 8);
    assert_only_stream(&perf, "!ab!cd!ef!abcdefgh");
}

static void data_that_was_announced_but_never_copied_is_lost(void **state)
{
    (void)state;
    struct perf_builder perf = begin_per_cpu();
    perf_add_trace(&perf, "ab", 2, 0);
    perf_add_aux(&perf, 2, 100, 0);
    assert_only_stream(&perf, "+ab!");
}

static void a_loss_in_a_ring_without_data_is_a_problem(void **state)
{
    (void)state;
    struct perf_builder perf = begin_per_cpu();
    perf_add_trace(&perf, "ab", 2, 0);
    perf_at(&perf, 200, 2, 10, 11);
    perf_add_aux(&perf, 0, 0, PERF_AUX_FLAG_TRUNCATED);
    struct recording *recording = perf_open(&perf);
    assert_stream(recording, 0, "+ab");
    assert_int_equal(problems_of(recording, PROBLEM_LOST_DATA), 1);
    assert_int_equal(recording_problems(recording)->items[0].cpu, 2);
    perf_close(&perf, recording);
}

static void without_an_id_index_the_cpu_or_thread_names_the_stream(void **state)
{
    (void)state;
    for (int is_per_cpu = 0; is_per_cpu < 2; is_per_cpu++) {
        struct perf_builder perf = begin((struct perf_trace){.is_per_cpu = is_per_cpu, .is_timed = true});
        perf.data.items[0] = 200; /* the type of the first record */
        for (i32 ring = 0; ring < 2; ring++) {
            perf_at(&perf, 100, 7 + ring, 10, 20 + ring);
            perf.ring = (u32)ring;
            perf_add_trace(&perf, "ab", 2, ring ? PERF_AUX_FLAG_TRUNCATED : 0);
        }
        struct recording *recording = perf_open(&perf);
        assert_int_equal(event_table_find(recording_event_table(recording), perf_id(0, 1))->idx, -1);
        assert_stream(recording, 0, "+ab");
        assert_stream(recording, 1, "+ab!");
        assert_int_equal(stream_at(recording, 1)->tid, is_per_cpu ? -1 : 21);
        perf_close(&perf, recording);
    }
}

static void without_time_each_aux_record_ends_an_extent(void **state)
{
    (void)state;
    struct perf_builder perf = begin((struct perf_trace){0}); /* records 1 and 2 */
    perf_add_aux(&perf, 0, 3, 0);
    perf_add_mmap(&perf, 0x1000, 0x1000, 0, "/lib/a", NULL);
    perf_add_aux(&perf, 3, 4, 0);
    perf_add_auxtrace(&perf, 0, letters, 16);
    struct recording *recording = perf_open(&perf);
    assert_stream(recording, 0, "+abc+defg+hijklmnop");
    const u64 moments[] = {0, 3, 5, MOMENT_NEVER};
    for (size_t i = 0; i < 3; i++) {
        assert_int_equal(stream_at(recording, 0)->extents[i].earliest, moments[i]);
        assert_int_equal(stream_at(recording, 0)->extents[i].latest, moments[i + 1]);
    }
    perf_close(&perf, recording);
}

static void snapshots_stay_whole(void **state)
{
    (void)state;
    struct perf_builder perf = {0};
    perf_begin_bts(&perf, (struct perf_trace){.is_snapshot = true});
    perf_at(&perf, 0, 0, 10, 11);
    perf_add_aux(&perf, 3, 1 << 22, PERF_AUX_FLAG_OVERWRITE);
    perf_add_auxtrace(&perf, 0, letters, 8);
    perf_add_auxtrace(&perf, 4, letters + 4, 8);
    assert_only_stream(&perf, "~abcdefgh~efghijkl");
}

static void aux_samples_form_streams(void **state)
{
    (void)state;
    for (int is_per_cpu = 0; is_per_cpu < 2; is_per_cpu++) {
        struct perf_builder perf = begin((struct perf_trace){.is_per_cpu = is_per_cpu, .is_timed = true});
        struct perf_event_attr attr = perf_plain_attr(PERF_SAMPLE_AUX);
        attr.aux_sample_size = 8;
        perf.event = perf_add_event(&perf, NULL, attr);
        for (i32 i = 0; i < 3; i++) {
            perf_at(&perf, 900 - (u64)i, 1 + i % 2, 10, 21 + i % 2);
            perf_add_sample(&perf, 1, PERF_WORDS(8, load_u64(letters + i)));
        }
        perf_add_sample(&perf, 1, PERF_WORDS(0));
        struct recording *recording = perf_open(&perf);
        assert_true(recording_trace_settings(recording)->is_sampled);
        assert_stream(recording, 0, "~cdefghij~abcdefgh");
        assert_stream(recording, 1, "~bcdefghi");
        const struct aux_stream *stream = stream_at(recording, 1);
        assert_true(stream->is_sampled && stream->cpu == (is_per_cpu ? 2 : -1) &&
                    stream->tid == (is_per_cpu ? -1 : 22));
        const struct aux_extent *extent = stream->extents;
        assert_true(extent->pid == 10 && extent->tid == 22 && extent->time_ns == 899 &&
                    extent->reference_tsc == 899);
        perf_close(&perf, recording);
    }
}

static void other_kinds_of_trace_are_unsupported(void **state)
{
    (void)state;
    const char *const causes[] = {"no AUXTRACE_INFO", NULL, NULL, "CoreSight", "SPE"};
    for (u64 type = 0; type < COUNT_OF(causes); type++) {
        if (!causes[type])
            continue;
        struct perf_builder perf = {0};
        perf_add_event(&perf, NULL, perf_plain_attr(0));
        if (type)
            perf_add_record(&perf, RECORD_AUXTRACE_INFO, 0, PERF_WORDS(type));
        perf_add_trace(&perf, "ab", 2, PERF_AUX_FLAG_TRUNCATED);
        struct recording *recording = perf_open(&perf);
        size_t count;
        recording_aux_streams(recording, &count);
        assert_true(!count && recording_problems(recording)->count == 1);
        assert_int_equal(problems_of(recording, PROBLEM_UNSUPPORTED), 1);
        assert_holds(recording_problems(recording)->items[0].message, causes[type]);
        perf_close(&perf, recording);
    }
}

static void a_pebs_counter_means_an_event_by_ring_and_moment(void **state)
{
    (void)state;
    struct perf_builder perf = begin_per_cpu();
    struct perf_event_attr attr = perf_plain_attr(0);
    attr.aux_output = 1;
    perf_add_event(&perf, NULL, attr);
    perf_add_event(&perf, NULL, attr);
    perf_add_id_index(&perf, 0);
    for (i32 cpu = 0; cpu < 2; cpu++) {
        perf_at(&perf, 50, cpu, 10, 11);
        perf_add_trace(&perf, "ab", 2, 0);
    }
    struct recording *recording = perf_open(&perf);
    assert_int_equal(recording_pebs_event(recording, 0, 5, 0)->index, 1);
    recording_close(recording);

    const u32 records[][4] = {
        {100, 0, 0, 1}, {100, 1, 0, 2}, {200, 0, 0, 2}, {200, 0, 3, 1}}; /* time, CPU, counter, event */
    for (size_t i = 0; i < COUNT_OF(records); i++) {
        perf_at(&perf, records[i][0], (i32)records[i][1], 10, 11);
        perf.event = records[i][3];
        perf_add_record(&perf, RECORD_AUX_OUTPUT_HW_ID, 0, PERF_WORDS(records[i][2]));
    }
    recording = perf_open(&perf);
    assert_int_equal(recording_pebs_event(recording, 0, 0, 99)->index, 1);
    assert_int_equal(recording_pebs_event(recording, 0, 0, 199)->index, 1);
    assert_int_equal(recording_pebs_event(recording, 0, 0, 200)->index, 2);
    assert_int_equal(recording_pebs_event(recording, 0, 3, 0)->index, 1);
    assert_int_equal(recording_pebs_event(recording, 1, 0, MOMENT_NEVER)->index, 2);
    assert_null(recording_pebs_event(recording, 1, 3, 200));
    perf_close(&perf, recording);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(streams_are_sorted_and_may_be_sparse),
        cmocka_unit_test(without_aux_records_only_the_next_offset_tells_of_padding),
        cmocka_unit_test(a_truncated_record_splits_its_payload),
        cmocka_unit_test(each_truncated_record_is_one_loss),
        cmocka_unit_test(an_aux_record_may_follow_its_data),
        cmocka_unit_test(a_jump_in_the_offsets_is_one_loss),
        cmocka_unit_test(data_that_was_announced_but_never_copied_is_lost),
        cmocka_unit_test(a_loss_in_a_ring_without_data_is_a_problem),
        cmocka_unit_test(without_an_id_index_the_cpu_or_thread_names_the_stream),
        cmocka_unit_test(without_time_each_aux_record_ends_an_extent),
        cmocka_unit_test(snapshots_stay_whole),
        cmocka_unit_test(aux_samples_form_streams),
        cmocka_unit_test(other_kinds_of_trace_are_unsupported),
        cmocka_unit_test(a_pebs_counter_means_an_event_by_ring_and_moment),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
