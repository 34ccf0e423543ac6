#include "world.h"

#include "calls/rules.h"
#include "image/build.h"

enum { HABIT_SWITCHES = 1, HABIT_WAKES = 2, HABIT_FILTERS = 4, HABIT_32_BITS = 8, HABIT_LACKS_CODE = 16 };
enum { FUNCTION_SIZE = 48, WAKE_NS = 1000, WAKE_BYTES = 240 };

/* Every name that has a role. */
static const char *const NAMES[] = {
    "f", "g", "g.cold", "f@plt", "__switch_to", "__x86_return_thunk", "__x86_indirect_thunk_rax", "setjmp"};

static struct world *world_of(struct locator *locator)
{
    return CONTAINER_OF(locator, struct world, locator);
}

static void arrive(struct locator *locator, enum occasion occasion, u64 time_ns, size_t offset)
{
    u8 habits = world_of(locator)->habits;
    if (habits & HABIT_SWITCHES && occasion != OCCASION_MISMATCH) {
        locator->owner ^= 1;
        locator->generation++;
        locator->earliest_ns = max_u64(locator->earliest_ns, time_ns);
    }
    if (habits & HABIT_WAKES) {
        locator->wake_ns = time_ns < UINT64_MAX - WAKE_NS ? time_ns + WAKE_NS : UINT64_MAX;
        locator->wake_offset = offset + WAKE_BYTES;
        if (locator->latest_ns)
            locator->latest_ns(locator->decoder);
    }
}

static const struct region *find(struct locator *locator, u64 address)
{
    const struct world *world = world_of(locator);
    for (size_t i = 0; i < world->region_count; i++)
        if (address >= world->regions[i].start && address < world->regions[i].end)
            return &world->regions[i];
    return NULL;
}

static bool pebs_event(struct locator *locator, unsigned counter, u32 *event, u64 *period)
{
    (void)locator;
    *event = EVENT_FIRST_RECORDED + counter;
    *period = 1;
    return counter < 4;
}

static bool is_traced(struct locator *locator, u64 address)
{
    (void)locator;
    return address & 0x80;
}

static void load(struct image *image, void *context)
{
    const struct region *region = context;
    image->bytes = region->bytes;
    image->size = region->readable;
    for (u64 i = 0; i * FUNCTION_SIZE < region->readable / 2; i++)
        symbol_table_add(image_symbols(image), &(struct symbol_entry){.start = i * FUNCTION_SIZE,
                                                                      .size = FUNCTION_SIZE,
                                                                      .name = NAMES[i % COUNT_OF(NAMES)]});
}

/* A region is longer than its bytes, as a mapping may be longer than its file. */
static void add_region(struct world *world, u64 start, struct cursor code)
{
    static const struct image_loader loader = {.load = load};
    u64 end = start + code.size + 16;
    if (!code.size || end < start)
        return;
    for (size_t i = 0; i < world->region_count; i++)
        if (start < world->regions[i].end && world->regions[i].start < end)
            return;
    struct region *region = &world->regions[world->region_count++];
    *region = (struct region){.start = start, .end = end};
    if (!(world->habits & HABIT_LACKS_CODE) || world->region_count != 2) {
        region->bytes = memcpy(mem_alloc(code.size, 1), code.start, code.size);
        region->readable = code.size;
    }
    region->image = image_set_add(world->images, "code", "/code", NULL, &loader, region);
    image_load(region->image);
    region->image->bits = world->habits & HABIT_32_BITS ? 32 : 64;
}

void world_open(struct world *world, struct cursor *input)
{
    *world = (struct world){
        .locator = {arrive, find, pebs_event, .wake_ns = UINT64_MAX, .wake_offset = SIZE_MAX},
        .images = image_set_open(&(struct search_places){0}),
        .habits = cursor_u8(input),
        .graph = graph_new(rules_classify_edge),
    };
    if (world->habits & HABIT_FILTERS)
        world->locator.is_traced = is_traced;
    for (unsigned left = cursor_u8(input) % (MOST_REGIONS + 1); left; left--) {
        u64 start = cursor_u64(input);
        add_region(world, start, cursor_slice(input, cursor_u16(input)));
    }
}

static void check_output(const struct trace_output *output)
{
    REQUIRE(output->runs.count);
    VEC_EACH (run, &output->runs) {
        REQUIRE(run == output->runs.items ||
                (run[-1].time_ns <= run->time_ns && run[-1].first <= run->first));
        REQUIRE(run->first <= output->samples.count);
        REQUIRE(run->hole <= output->holes.count && run->extra <= output->extras.count);
    }
    VEC_EACH (detail, &output->details)
        REQUIRE(detail->sample < output->samples.count);
    VEC_EACH (hole, &output->holes)
        REQUIRE(hole->kind != PROBLEM_NONE && (hole->cause || hole->image));
    VEC_EACH (edge, &output->samples)
        touch_bytes(*edge, sizeof **edge);
}

void world_close(struct world *world)
{
    check_output(&world->output);
    output_free(&world->output);
    graph_free(world->graph);
    image_set_close(world->images);
    for (size_t i = 0; i < world->region_count; i++)
        free((void *)world->regions[i].bytes);
}
