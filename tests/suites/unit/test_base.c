/* Containers, memory and small parsers. */
#include "base/build_id.h"
#include "base/cursor.h"
#include "base/hash.h"
#include "base/heap.h"
#include "base/sorted.h"
#include "base/spill.h"
#include "support/sandbox.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static void a_heap_gives_the_least_first(void **state)
{
    (void)state;
    enum { COUNT = 1000 };
    heap entries = {0};
    u64 sorted[COUNT];
    unsigned seed = 1;
    for (u64 i = 0; i < COUNT; i++) {
        struct heap_entry entry = {(u64)rand_r(&seed) % 50, COUNT - i, NULL};
        sorted[i] = entry.key << 32 | entry.tie;
        heap_push(&entries, (struct heap_entry){0});
        heap_replace(&entries, entry);
    }
    qsort(sorted, COUNT, sizeof *sorted, compare_u64_at);
    for (size_t i = 0; i < COUNT; i++) {
        assert_int_equal(entries.items[0].key << 32 | entries.items[0].tie, sorted[i]);
        heap_pop(&entries);
    }
    assert_int_equal(entries.count, 0);
    VEC_FREE(&entries);
}

static bool is_equal(const void *item, const void *key)
{
    return *(const u64 *)item == *(const u64 *)key;
}

static void a_set_finds_its_items_even_if_hashes_collide(void **state)
{
    (void)state;
    static u64 keys[2000];
    for (u64 modulus = 3; modulus < UINT32_MAX; modulus *= 65536) {
        struct hash_set set = {0};
        assert_null(hash_find(&set, 0, is_equal, keys));
        for (u64 i = 0; i < COUNT_OF(keys); i += 2) {
            keys[i] = i;
            hash_add(&set, hash_bytes(&i, sizeof i) % modulus, &keys[i]);
        }
        for (u64 i = 0; i < COUNT_OF(keys); i++) {
            u64 hash = hash_bytes(&i, sizeof i) % modulus;
            assert_ptr_equal(hash_find(&set, hash, is_equal, &i), i % 2 ? NULL : &keys[i]);
            assert_ptr_equal(hash_find_prefixed(&set, hash, &i, sizeof i), i % 2 ? NULL : &keys[i]);
        }
        hash_free(&set);
    }
    assert_int_equal(hash_text("name"), hash_bytes("name", 4));
}

static void an_arena_gives_aligned_zeros_that_stay_put(void **state)
{
    (void)state;
    struct arena arena = {0};
    u8 *blocks[200];
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        size_t size = i == 100 ? 5 << 20 : 1 + i * 7;
        blocks[i] = arena_alloc(&arena, size);
        assert_int_equal((uintptr_t)blocks[i] % 8, 0);
        assert_true(!blocks[i][0] && memcmp(blocks[i], blocks[i] + 1, size - 1) == 0);
        memset(blocks[i], (int)i, size);
    }
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        assert_true(blocks[i][0] == i && blocks[i][i * 7] == i);
    assert_string_equal(arena_strndup(&arena, "abcdef", 3), "abc");
    assert_string_equal(arena_strndup(&arena, "ab", 9), "ab");
    assert_string_equal(arena_printf(&arena, "%s-%d", "a", 1), "a-1");
    assert_memory_equal(arena_copy(&arena, "a\0b", 3), "a\0b", 3);
    arena_free(&arena);
}

static int allocate_too_much(void *context)
{
    free(mem_alloc(*(size_t *)context, 4));
    return 0;
}

static void a_size_that_overflows_is_fatal(void **state)
{
    (void)state;
    struct child_result child = sandbox_run(allocate_too_much, &(size_t){SIZE_MAX / 2 + 1});
    assert_int_equal(child.status, 1);
    assert_non_null(strstr(child.err, "memory"));
}

static void a_cursor_fails_for_good_and_stays_put(void **state)
{
    (void)state;
    struct cursor cursor = cursor_over("\1\2\3\4\5\6\7\1\2\3\4\5\6\7\10ab\0cd", 20);
    assert_int_equal(cursor_u8(&cursor), 1);
    assert_int_equal(cursor_u16(&cursor), 0x0302);
    assert_int_equal(cursor_u32(&cursor), 0x07060504);
    struct cursor slice = cursor_slice(&cursor, 8);
    assert_int_equal(cursor_u64(&slice), 0x0807060504030201);
    assert_true(!cursor_u8(&slice) && slice.failed && !cursor.failed);
    assert_string_equal(cursor_string(&cursor), "ab");
    assert_string_equal(cursor_string(&cursor), ""); /* it has no NUL */
    assert_true(cursor.failed && !cursor_u8(&cursor) && cursor_slice(&cursor, 0).failed);
    assert_int_equal(cursor_left(&cursor), 2);

    cursor = cursor_over("ab", 2);
    cursor_seek(&cursor, 2);
    assert_false(cursor.failed);
    assert_null(cursor_bytes(&cursor, UINT64_MAX));
    cursor = cursor_over("ab", 2);
    cursor_seek(&cursor, 3);
    assert_true(cursor.failed);
}

static void build_ids_ignore_padding(void **state)
{
    (void)state;
    const u8 bytes[32] = {0xab, 0x01, [25] = 1};
    struct build_id brief = build_id_from(bytes, 2), padded = build_id_from(bytes, sizeof bytes);
    struct build_id other = build_id_from(bytes, 1), none = build_id_from(NULL, 0);
    assert_int_equal(padded.size, BUILD_ID_MOST_BYTES);
    assert_true(build_id_equal(&brief, &padded) && !build_id_equal(&brief, &other));
    struct build_id_text text = build_id_format(&brief), no_text = build_id_format(&none);
    assert_string_equal(text.hex, "ab01");
    assert_string_equal(no_text.hex, "");
}

static void sorted_items_are_counted(void **state)
{
    (void)state;
    const struct {
        char name;
        u64 start;
    } items[] = {{'a', 1}, {'b', 3}, {'c', 3}, {'d', 4}};
    static const size_t expected[] = {0, 1, 1, 3, 4, 4};
    for (u64 value = 0; value < COUNT_OF(expected); value++)
        assert_int_equal(COUNT_UP_TO(items, COUNT_OF(items), start, value), expected[value]);
}

static void a_spill_holds_bytes_under_no_name(void **state)
{
    (void)state;
    struct spill *spill = spill_open(".");
    assert_int_equal(spill_append(spill, "ab", 2), 0);
    assert_int_equal(spill_reserve(spill, 2), 2);
    assert_int_equal(spill_append(spill, "ef", 3), 4);
    spill_write(spill, 2, "cd", 2);
    char text[6];
    spill_read(spill, 1, text, sizeof text);
    assert_string_equal(text, "bcdef");
    assert_string_equal(sandbox_list("."), "");
    spill_close(spill);
}

static int read_empty_spill(void *directory)
{
    spill_read(spill_open(directory), 0, &(char){0}, 1);
    return 0;
}

static void a_spill_that_fails_names_its_folder(void **state)
{
    (void)state;
    struct child_result child = sandbox_run(read_empty_spill, "absent");
    assert_int_equal(child.status, 1);
    assert_non_null(strstr(child.err, "absent: cannot create a scratch file"));
    child = sandbox_run(read_empty_spill, ".");
    assert_non_null(strstr(child.err, ".: cannot read a scratch file"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_heap_gives_the_least_first),
        cmocka_unit_test(a_set_finds_its_items_even_if_hashes_collide),
        cmocka_unit_test(an_arena_gives_aligned_zeros_that_stay_put),
        cmocka_unit_test(a_size_that_overflows_is_fatal),
        cmocka_unit_test(a_cursor_fails_for_good_and_stays_put),
        cmocka_unit_test(build_ids_ignore_padding),
        cmocka_unit_test(sorted_items_are_counted),
        SANDBOXED(a_spill_holds_bytes_under_no_name),
        SANDBOXED(a_spill_that_fails_names_its_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
