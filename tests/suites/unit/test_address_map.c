/* The address map against a table of every address at every moment, and the index set against an array. */
#include "timeline/address_map.h"
#include "timeline/index_set.h"

#include <setjmp.h>
#include <string.h>

#include <cmocka.h>

enum { ADDRESSES = 48, MOMENTS = 24, RELATIVES = 8 };

static u32 below(u32 bound)
{
    return (u32)random() % bound;
}

static u32 scan(const bool *members, u32 bound, u32 index, int direction)
{
    while (index < bound && !members[index])
        index += (u32)direction;
    return index < bound ? index : INDEX_NONE;
}

static void index_set_finds_neighbours(void **state)
{
    (void)state;
    static const u32 bounds[] = {1, 64, 65, 4096, 4097, 300000};
    for (size_t i = 0; i < COUNT_OF(bounds); i++) {
        bool *members = mem_zalloc(bounds[i], sizeof(bool));
        struct index_set set;
        index_set_open(&set, bounds[i]);
        for (int round = 0; round < 300; round++) {
            u32 index = below(bounds[i]), next = scan(members, bounds[i], index, 1);
            assert_int_equal(index_set_at_or_above(&set, index), next);
            assert_int_equal(index_set_at_or_below(&set, index), scan(members, bounds[i], index, -1));
            bool adds = next == INDEX_NONE || below(2);
            index = adds ? index : next;
            members[index] = adds;
            (adds ? index_set_add : index_set_remove)(&set, index);
        }
        index_set_close(&set);
        free(members);
    }
}

/* In these maps the bias tells mappings apart. */
struct content {
    u8 kind;
    u64 bias;
};

struct model {
    struct address_map map;
    struct content at[MOMENTS][ADDRESSES];
    u32 last_fork;
};

static void apply(struct model *model, const struct mapping *mapping)
{
    for (u64 address = mapping->start; address < mapping->end; address++) {
        struct content *content = &model->at[mapping->moment][address];
        if (mapping->kind != MAPPING_ANONYMOUS || content->kind != MAPPING_JIT)
            *content = (struct content){mapping->kind, mapping->bias};
    }
}

static void add_random_mapping(struct model *model, u64 moment, u8 last_kind)
{
    struct mapping mapping = {.start = below(ADDRESSES), .moment = moment, .kind = (u8)below(last_kind + 1u)};
    mapping.end = min_u64(mapping.start + below(below(3) ? 6 : ADDRESSES), ADDRESSES);
    mapping.bias = mapping.kind == MAPPING_FILE || mapping.kind == MAPPING_JIT ? below(3) : 0;
    address_map_add(&model->map, &mapping);
    apply(model, &mapping);
}

static void fill(struct model *model, struct model *parent, u8 last_kind)
{
    u64 birth = 0;
    if (parent) {
        birth = parent->last_fork += below(MOMENTS - parent->last_fork);
        address_map_inherit(&model->map, &parent->map, birth);
        memcpy(model->at[0], parent->at[birth], sizeof model->at[0]);
    }
    bool maps_anything = below(4);
    for (u64 moment = 0; moment < MOMENTS; moment++) {
        if (moment)
            memcpy(model->at[moment], model->at[moment - 1], sizeof model->at[0]);
        while (maps_anything && moment >= birth && below(5) < 2)
            add_random_mapping(model, moment, last_kind);
    }
    address_map_finish(&model->map);
}

static u64 first_mapped(const struct model *model, u64 address, u64 moment)
{
    while (moment < MOMENTS && model->at[moment][address].kind == MAPPING_NONE)
        moment++;
    return moment < MOMENTS ? moment : MOMENT_NEVER;
}

static void check_answer(const struct model *model, u64 address, u64 moment)
{
    struct map_answer answer = address_map_find(&model->map, address, moment);
    assert_true(answer.from <= moment && moment < answer.until);
    if (!answer.tile) {
        assert_int_equal(answer.until, first_mapped(model, address, answer.from));
        return;
    }
    const struct tile *tile = answer.tile;
    assert_in_range(address, tile->start, tile->end - 1);
    assert_int_not_equal(tile->mapping->kind, MAPPING_NONE);
    bool holds = true;
    for (u64 then = answer.from; then < min_u64(answer.until, MOMENTS); then++)
        for (u64 there = tile->start; there < tile->end; there++)
            holds &= model->at[then][there].kind == tile->mapping->kind &&
                     model->at[then][there].bias == tile->mapping->bias;
    assert_true(holds);
}

static void check_family(size_t count, u8 last_kind)
{
    struct model *models = mem_zalloc(count, sizeof *models);
    for (u32 i = 0; i < count; i++)
        fill(&models[i], i ? &models[i - 1 - below(i) * below(2)] : NULL, last_kind);
    for (size_t i = 0; i < count; i++) {
        for (u64 moment = 0; moment < MOMENTS; moment++)
            for (u64 address = 0; address < ADDRESSES; address++)
                check_answer(&models[i], address, moment);
    }
    for (size_t i = 0; i < count; i++)
        address_map_free(&models[i].map);
    free(models);
}

static void random_maps_agree_with_the_table(void **state)
{
    (void)state;
    for (int round = 0; round < 100; round++)
        check_family(1, MAPPING_JIT);
}

static void inherited_maps_agree_with_the_table(void **state)
{
    (void)state;
    for (int round = 0; round < 100; round++)
        check_family(RELATIVES, MAPPING_ANONYMOUS);
}

static void add(struct address_map *map, u64 start, u64 end, u64 moment, u64 bias)
{
    address_map_add(
        map,
        &(struct mapping){.kind = MAPPING_FILE, .start = start, .end = end, .moment = moment, .bias = bias});
}

static void only_a_change_that_touches_a_tile_ends_it(void **state)
{
    (void)state;
    struct address_map map = {0}, child = {0};
    add(&map, 140, 150, 50, 3);
    add(&map, 100, 200, 10, 1);
    add(&map, 200, 300, 20, 2);
    add(&map, 120, 130, 30, 1);
    address_map_finish(&map);
    struct map_answer answer = address_map_find(&map, 125, 35);
    assert_true(answer.from == 10 && answer.until == 50);
    assert_true(answer.tile->start == 100 && answer.tile->end == 200);
    assert_int_equal(address_map_find(&map, 200, MOMENT_NEVER).until, MOMENT_NEVER);

    address_map_inherit(&child, &map, 40);
    add(&child, 400, 500, 60, 4);
    address_map_finish(&child);
    assert_ptr_equal(address_map_find(&child, 145, 70).tile, answer.tile);
    assert_int_equal(address_map_find(&child, 145, 45).until, MOMENT_NEVER);
    address_map_free(&child);
    address_map_free(&map);
}

static void a_fork_copies_only_what_it_splits(void **state)
{
    (void)state;
    struct address_map map = {0}, child = {0};
    for (u64 i = 0; i < 20000; i++)
        add(&map, 16 * i, 16 * i + 16, i, i);
    address_map_finish(&map);
    address_map_inherit(&child, &map, 20000);
    add(&child, 8, 16 * 10000 + 8, 20001, 1);
    address_map_finish(&child);
    assert_in_range(child.tiles.count, 1, 5);
    assert_int_equal(address_map_find(&child, 16 * 777, 20000).tile->mapping->bias, 777);
    assert_int_equal(address_map_find(&child, 16 * 777, 20000).until, 20001);
    assert_int_equal(address_map_find(&child, 16 * 10000 + 8, 20001).tile->mapping->bias, 10000);
    address_map_free(&child);
    address_map_free(&map);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(index_set_finds_neighbours),
        cmocka_unit_test(random_maps_agree_with_the_table),
        cmocka_unit_test(inherited_maps_agree_with_the_table),
        cmocka_unit_test(only_a_change_that_touches_a_tile_ends_it),
        cmocka_unit_test(a_fork_copies_only_what_it_splits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
