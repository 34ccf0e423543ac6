/* The ways in which a recording is stored, refused, truncated and damaged. */
#include "perfdata/aux.h"
#include "perfdata/event.h"
#include "perfdata/facts.h"
#include "perfdata/sample.h"
#include "perfdata/sideband.h"
#include "support/perf_checks.h"
#include "support/sandbox.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

enum { HEADER_SIZE_AT = 8, ATTR_STRIDE_AT = 16, DATA_OFFSET_AT = 40, DATA_SIZE_AT = 48, TRACE_BYTES = 64 };

static void add_names(struct perf_builder *perf, unsigned first, unsigned count)
{
    for (unsigned i = first; i < first + count; i++) {
        perf_at(perf, 1000 + i, 0, 10, (i32)i);
        perf_add_comm(perf, "name", false);
    }
}

static struct perf_builder with_names(unsigned count)
{
    struct perf_builder perf = {0};
    perf_add_event(&perf, "clock", perf_plain_attr(0));
    add_names(&perf, 0, count);
    return perf;
}

static void assert_names(const struct recording *recording, unsigned count)
{
    assert_non_null(recording);
    assert_int_equal(recording_sideband_count(recording), count);
    for (unsigned i = 0; i < count; i++) {
        struct sideband sideband;
        recording_sideband(recording, i, &sideband);
        assert_int_equal(sideband.comm.tid, i);
    }
}

static void set_word(struct perf_builder *perf, size_t at, u64 value)
{
    memcpy(perf->file.items + at, &value, sizeof value);
}

static struct recording *open_file(const struct perf_builder *perf, size_t size)
{
    struct error error;
    return recording_open_memory(perf->file.items, size, "perf.data", NULL, &error);
}

static void assert_refused(const void *bytes, size_t size, const char *cause)
{
    struct error error;
    assert_null(recording_open_memory(bytes, size, "x.data", NULL, &error));
    assert_holds(error.message, "x.data: ");
    assert_holds(error.message, cause);
}

static void assert_path_refused(const char *path, const char *cause)
{
    struct error error;
    assert_null(recording_open(path, NULL, &error));
    assert_holds(error.message, cause);
}

static void other_files_are_refused_by_name(void **state)
{
    (void)state;
    assert_refused("", 0, "is empty");
    assert_refused("PERF", 4, "not a perf.data");
    assert_refused("#!/bin/sh\necho\n", 15, "not a perf.data");
    assert_refused("2ELIFREP\0\0\0\0\0\0\0\x68", 16, "big-endian");
    assert_refused("PERFFILE\x68\0\0\0\0\0\0\0", 16, "version 1");
    assert_refused("PERFILE2\x68\0\0\0\0\0\0\0", 16, "cut short within its header");
    assert_refused("PERFILE2\x20\0\0\0\0\0\0\0", 16, "damaged header");
    assert_refused("PERFILE2\x10\0\0\0\0\0\0\0", 16, "holds no events");
    assert_path_refused("/dev/null", "not a regular file");
    assert_path_refused("no/such/file", "No such file");
}

static void impossible_headers_are_refused(void **state)
{
    (void)state;
    struct perf_builder perf = with_names(1);
    perf_add_event(&perf, NULL, perf_plain_attr(0));
    perf_finish(&perf);
    u64 stride = load_u64(perf.file.items + ATTR_STRIDE_AT),
        attrs_at = load_u64(perf.file.items + ATTR_STRIDE_AT + 8);
    for (u64 event = 1; event <= 2; event++) {
        set_word(&perf, attrs_at + event * stride - 16, 0);
        set_word(&perf, attrs_at + event * stride - 8, UINT64_MAX);
    }
    assert_refused(perf.file.items, perf.file.count, "more event ids");
    set_word(&perf, ATTR_STRIDE_AT, 0);
    assert_refused(perf.file.items, perf.file.count, "attr cannot have 0 bytes");
    perf_free(&perf);
}

static void attrs_of_any_size_are_read_in_both_modes(void **state)
{
    (void)state;
    const u32 sizes[] = {PERF_ATTR_SIZE_VER0, PERF_ATTR_SIZE_VER3, PERF_ATTR_SIZE_VER4, 136, 512};
    for (size_t i = 0; i < 2 * COUNT_OF(sizes); i++) {
        struct perf_builder perf = with_names(3);
        perf.is_pipe = i % 2;
        perf.attr_size = sizes[i / 2];
        perf.events.items[0].attr.sample_regs_intr = 0x101;
        struct recording *recording = perf_open(&perf);
        assert_names(recording, 3);
        assert_int_equal(recording_layout(recording)->is_pipe_mode, perf.is_pipe);
        assert_string_equal(recording_event(recording, 0)->name, "clock");
        assert_int_equal(recording_event(recording, 0)->sample_regs_intr,
                         perf.attr_size >= PERF_ATTR_SIZE_VER4 ? 0x101 : 0);
        assert_int_equal(recording_problems(recording)->count, 0);
        perf_close(&perf, recording);
    }
}

static void a_header_without_feature_bits_is_read(void **state)
{
    (void)state;
    struct perf_builder perf = with_names(2);
    perf_finish(&perf);
    set_word(&perf, HEADER_SIZE_AT, 72);
    struct recording *recording = open_file(&perf, perf.file.count);
    assert_names(recording, 2);
    assert_string_equal(recording_event(recording, 0)->name, "cpu-clock");
    perf_close(&perf, recording);
}

static void unknown_and_unaligned_records_are_skipped(void **state)
{
    (void)state;
    struct perf_builder perf = with_names(1);
    perf_add_record(&perf, 50, 0, "abc", 3);
    perf_add_record(&perf, 200, 0, "abcde", 5);
    perf_add_record(&perf, 201, 0, "a", 1);
    add_names(&perf, 1, 1);
    struct recording *recording = perf_open(&perf);
    assert_names(recording, 2);
    assert_int_equal(recording_problems(recording)->count, 0);
    assert_int_equal(recording_layout(recording)->record_count, 5);
    perf_close(&perf, recording);
}

static void an_impossible_size_ends_the_records(void **state)
{
    (void)state;
    for (int is_pipe = 0; is_pipe < 2; is_pipe++) {
        struct perf_builder perf = with_names(2);
        perf.is_pipe = is_pipe;
        perf_put_u64(&perf.data, PERF_RECORD_COMM);
        add_names(&perf, 2, 2);
        struct recording *recording = perf_open(&perf);
        assert_names(recording, 2);
        assert_int_equal(problems_of(recording, PROBLEM_BAD_RECORD), 1);
        assert_true(recording_layout(recording)->is_truncated);
        assert_string_equal(recording_event(recording, 0)->name, "clock");
        perf_close(&perf, recording);
    }
}

static void a_killed_recorders_file_is_read_to_its_end(void **state)
{
    (void)state;
    struct perf_builder perf = with_names(5);
    perf_finish(&perf);
    set_word(&perf, DATA_SIZE_AT, 0);
    const size_t sizes[] = {perf.file.count, load_u64(perf.file.items + DATA_OFFSET_AT) + perf.data.count};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        struct recording *recording = open_file(&perf, sizes[i]);
        assert_names(recording, 5);
        assert_int_equal(recording_problems(recording)->count, 1);
        assert_int_equal(problems_of(recording, PROBLEM_TRUNCATED_FILE), 1);
        recording_close(recording);
    }
    perf_free(&perf);
}

static struct perf_builder with_trace(void)
{
    static const u8 trace[TRACE_BYTES] = {1, 2, 3};
    struct perf_builder perf = {0};
    perf_begin_pt(&perf,
                  (struct perf_trace){.is_per_cpu = true, .is_timed = true, .filter = "filter 1/2@/a"});
    add_names(&perf, 0, 2);
    perf_add_trace(&perf, trace, sizeof trace, 0);
    return perf;
}

static u64 trace_bytes(const struct recording *recording)
{
    size_t count;
    const struct aux_stream *streams = recording_aux_streams(recording, &count);
    return count ? streams[0].size : 0;
}

static void a_file_truncated_anywhere_gives_what_it_holds(void **state)
{
    (void)state;
    struct perf_builder perf = with_trace();
    perf_finish(&perf);
    size_t data_end = load_u64(perf.file.items + DATA_OFFSET_AT) + perf.data.count,
           trace_at = data_end - TRACE_BYTES;
    for (size_t size = 104; size < perf.file.count; size++) {
        struct recording *recording = open_file(&perf, size);
        assert_non_null(recording);
        assert_int_equal(recording_problems(recording)->count, 1);
        assert_int_equal(problems_of(recording, PROBLEM_TRUNCATED_FILE), 1);
        assert_int_equal(recording_layout(recording)->is_truncated, size < data_end);
        assert_int_equal(trace_bytes(recording), min_u64(max_u64(size, trace_at), data_end) - trace_at);
        if (size > trace_at)
            assert_names(recording, 2);
        recording_close(recording);
    }
    perf_free(&perf);
}

static void a_truncated_pipe_gives_what_it_holds(void **state)
{
    (void)state;
    struct perf_builder perf = with_trace();
    perf.is_pipe = true;
    perf_finish(&perf);
    struct recording *recording = open_file(&perf, perf.file.count - 5);
    assert_int_equal(trace_bytes(recording), TRACE_BYTES - 5);
    assert_int_equal(problems_of(recording, PROBLEM_TRUNCATED_FILE), 1);
    perf_close(&perf, recording);
}

static void read_everything(const struct recording *recording)
{
    for (size_t i = 0; i < recording_sideband_count(recording); i++)
        recording_sideband(recording, i, &(struct sideband){0});
    for (size_t i = 0; i < recording_sample_count(recording); i++)
        recording_sample(recording, i, &(struct sample){0});
    assert_in_range(trace_bytes(recording), 0, recording_layout(recording)->file_bytes);
}

static void no_damaged_byte_breaks_the_reader(void **state)
{
    (void)state;
    for (int is_pipe = 0; is_pipe < 2; is_pipe++) {
        struct perf_builder perf = with_trace();
        perf.is_pipe = is_pipe;
        perf_add_sched_switch(&perf, perf_add_sched_switch_event(&perf), 1, 2, "next");
        perf_add_build_id(&perf, "/bin/a", (const u8[20]){1}, PERF_RECORD_MISC_USER, -1);
        perf_finish(&perf);
        for (size_t i = 0; i < 2 * perf.file.count; i++) {
            u8 *byte = &perf.file.items[i / 2], before = *byte;
            *byte = i % 2 ? 0xff : before / 2;
            struct recording *recording = open_file(&perf, perf.file.count);
            if (recording)
                read_everything(recording);
            recording_close(recording);
            *byte = before;
        }
        perf_free(&perf);
    }
}

/* Replaces the records by slices of one zstd stream, each of `stride` bytes of them. */
static void compress_records(struct perf_builder *perf, u32 type, size_t stride)
{
    static u8 slice[UINT16_MAX];
    perf_bytes plain = perf->data;
    perf->data = (perf_bytes){0};
    ZSTD_CStream *stream = ZSTD_createCStream();
    for (size_t at = 0; at < plain.count; at += stride) {
        ZSTD_inBuffer in = {plain.items + at, min_u64(stride, plain.count - at), 0};
        ZSTD_outBuffer out = {slice + 8, sizeof slice - 32, 0};
        assert_int_equal(ZSTD_compressStream2(stream, &out, &in, ZSTD_e_flush), 0);
        memcpy(slice, &(u64){out.pos}, 8);
        if (type == RECORD_COMPRESSED)
            perf_add_record(perf, type, 0, slice + 8, out.pos);
        else
            perf_add_record(perf, type, 0, slice, 8 + (out.pos + 7) / 8 * 8);
    }
    ZSTD_freeCStream(stream);
    VEC_FREE(&plain);
}

static void records_may_cross_compressed_slices(void **state)
{
    (void)state;
    const size_t strides[] = {13, 1000, 1 << 20};
    for (size_t i = 0; i < 2 * COUNT_OF(strides); i++) {
        unsigned count = i / 2 == 2 ? 5000 : 100;
        struct perf_builder perf = with_names(count);
        size_t plain_bytes = perf.data.count;
        compress_records(&perf, i % 2 ? RECORD_COMPRESSED2 : RECORD_COMPRESSED, strides[i / 2]);
        add_names(&perf, count, 1);
        struct recording *recording = perf_open(&perf);
        assert_names(recording, count + 1);
        assert_int_equal(recording_layout(recording)->unpacked_bytes, plain_bytes);
        assert_int_equal(recording_problems(recording)->count, 0);
        perf_close(&perf, recording);
    }
}

static void damage_in_compressed_data_costs_only_the_rest_of_it(void **state)
{
    (void)state;
    const enum problem_kind kinds[] = {PROBLEM_BAD_RECORD, PROBLEM_BAD_RECORD, PROBLEM_TRUNCATED_FILE};
    for (size_t fault = 0; fault < COUNT_OF(kinds); fault++) {
        struct perf_builder perf = with_names(3);
        if (fault)
            perf_put_u64(&perf.data, PERF_PAIR(PERF_RECORD_COMM, fault == 1 ? 0 : 64 << 16));
        compress_records(&perf, RECORD_COMPRESSED, 1000);
        if (!fault)
            perf_add_record(&perf, RECORD_COMPRESSED, 0, PERF_WORDS(UINT64_MAX));
        add_names(&perf, 3, 1);
        struct recording *recording = perf_open(&perf);
        assert_names(recording, 4);
        assert_int_equal(problems_of(recording, kinds[fault]), 1);
        perf_close(&perf, recording);
    }
}

static void a_compression_bomb_is_refused(void **state)
{
    (void)state;
    /* A frame header, then blocks that each repeat one byte 128 Ki times. */
    perf_bytes bomb = {0};
    perf_put(&bomb, "\x28\xb5\x2f\xfd\x00\x50", 6);
    for (int i = 0; i < 1000; i++)
        perf_put_u32(&bomb, 1 << 1 | 1 << 17 << 3);
    struct perf_builder perf = with_names(0);
    perf_add_record(&perf, RECORD_COMPRESSED, 0, bomb.items, bomb.count);
    perf_finish(&perf);
    assert_refused(perf.file.items, perf.file.count, "1000 times their size");
    perf_free(&perf);
    VEC_FREE(&bomb);
}

static void a_large_recording_survives_the_release_of_its_pages(void **state)
{
    (void)state;
    enum { COUNT = 600 };
    static const u8 trace[1 << 15];
    struct perf_builder perf = {0};
    perf_begin_pt(&perf, (struct perf_trace){.is_timed = true});
    for (unsigned i = 0; i < COUNT; i++) {
        add_names(&perf, i, 1);
        perf_add_trace(&perf, trace, sizeof trace, 0);
    }
    perf_write(&perf, "large.data");
    struct error error;
    struct recording *recording = recording_open("large.data", NULL, &error);
    assert_names(recording, COUNT);
    assert_int_equal(trace_bytes(recording), COUNT * sizeof trace);
    perf_close(&perf, recording);
}

static void write_file(const char *path, const perf_bytes *bytes)
{
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes->items, 1, bytes->count, file), bytes->count);
    assert_int_equal(fclose(file), 0);
}

static void a_directory_has_more_files_and_kernel_copies(void **state)
{
    (void)state;
    assert_path_refused(".", "without a file named data");
    struct perf_builder perf = with_names(1);
    perf_finish(&perf);
    write_file("data", &perf.file);
    const char *const names[] = {"data.10", "data.2", "data.old"};
    for (unsigned i = 0; i < COUNT_OF(names); i++) {
        perf.data.count = 0;
        add_names(&perf, 1 + 2 * i, 2);
        compress_records(&perf, RECORD_COMPRESSED, 1000);
        write_file(names[i], &perf.data);
    }
    assert_int_equal(mkdir("kcore_dir", 0700) | mkdir("kcore_dir__77", 0700), 0);

    struct error error;
    struct recording *recording = recording_open(".", ".", &error);
    assert_names(recording, 5);
    assert_true(recording_layout(recording)->is_directory);
    assert_string_equal(recording_kcore_dir(recording, -1), "./kcore_dir");
    assert_string_equal(recording_kcore_dir(recording, 77), "./kcore_dir__77");
    assert_null(recording_kcore_dir(recording, 78));
    perf_close(&perf, recording);
}

/* The reading end of a pipe that holds these bytes and has been closed. */
static int filled_pipe(const void *bytes, size_t size)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(write(ends[1], bytes, size), size);
    close(ends[1]);
    return ends[0];
}

static struct recording *open_as_standard_input(int descriptor, struct error *error)
{
    int saved = dup(STDIN_FILENO);
    dup2(descriptor, STDIN_FILENO);
    close(descriptor);
    struct recording *recording = recording_open("-", NULL, error);
    dup2(saved, STDIN_FILENO);
    close(saved);
    return recording;
}

static void pipes_and_standard_input_are_read(void **state)
{
    (void)state;
    struct error error;
    struct perf_builder perf = with_names(4);
    perf.is_pipe = true;
    perf_write(&perf, "pipe.data");
    const int descriptors[] = {filled_pipe(perf.file.items, perf.file.count), open("pipe.data", O_RDONLY)};
    for (size_t i = 0; i < COUNT_OF(descriptors); i++) {
        struct recording *recording = open_as_standard_input(descriptors[i], &error);
        assert_names(recording, 4);
        assert_string_equal(recording_name(recording), "standard input");
        recording_close(recording);
    }

    int descriptor = filled_pipe(perf.file.items, perf.file.count);
    char *path = mem_printf("/dev/fd/%d", descriptor);
    struct recording *recording = recording_open(path, NULL, &error);
    assert_names(recording, 4);
    close(descriptor);
    free(path);
    perf_close(&perf, recording);
}

static void an_endless_stream_of_something_else_is_refused(void **state)
{
    (void)state;
    struct error error;
    assert_null(open_as_standard_input(open("/dev/zero", O_RDONLY), &error));
    assert_holds(error.message, "standard input: not a perf.data");
}

static void the_header_says_which_files_a_directory_needs(void **state)
{
    (void)state;
    enum { HEADER_DIR_FORMAT = 24 };
    for (u64 version = 0; version < 3; version++) {
        struct perf_builder perf = with_names(1);
        perf_put_u64(&perf.features[HEADER_DIR_FORMAT], version);
        perf_finish(&perf);
        write_file("data", &perf.file);
        write_file("data.0", &perf.data);
        for (int is_whole = 0; is_whole < 2; is_whole++) {
            struct error error;
            struct recording *recording = recording_open(is_whole ? "." : "data", ".", &error);
            assert_int_equal(problems_of(recording, PROBLEM_TRUNCATED_FILE), version == 1 && !is_whole);
            assert_int_equal(problems_of(recording, PROBLEM_UNSUPPORTED), version == 2);
            recording_close(recording);
        }
        perf_free(&perf);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(other_files_are_refused_by_name),
        cmocka_unit_test(impossible_headers_are_refused),
        cmocka_unit_test(attrs_of_any_size_are_read_in_both_modes),
        cmocka_unit_test(a_header_without_feature_bits_is_read),
        cmocka_unit_test(unknown_and_unaligned_records_are_skipped),
        cmocka_unit_test(an_impossible_size_ends_the_records),
        cmocka_unit_test(a_killed_recorders_file_is_read_to_its_end),
        cmocka_unit_test(a_file_truncated_anywhere_gives_what_it_holds),
        cmocka_unit_test(a_truncated_pipe_gives_what_it_holds),
        cmocka_unit_test(no_damaged_byte_breaks_the_reader),
        cmocka_unit_test(records_may_cross_compressed_slices),
        cmocka_unit_test(damage_in_compressed_data_costs_only_the_rest_of_it),
        cmocka_unit_test(a_compression_bomb_is_refused),
        SANDBOXED(a_large_recording_survives_the_release_of_its_pages),
        SANDBOXED(a_directory_has_more_files_and_kernel_copies),
        SANDBOXED(pipes_and_standard_input_are_read),
        cmocka_unit_test(an_endless_stream_of_something_else_is_refused),
        SANDBOXED(the_header_says_which_files_a_directory_needs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
