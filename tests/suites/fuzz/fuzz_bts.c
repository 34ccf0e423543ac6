/* The BTS decoder and the search for overlap. Input: where to cut, a world, the records. */
#include "world.h"

#include "bts/decoder.h"
#include "bts/overlap.h"

void fuzz(struct cursor input)
{
    u8 share = cursor_u8(&input);
    struct world world;
    world_open(&world, &input);
    const u8 *bytes = input.start + input.at;
    size_t size = cursor_left(&input), cut = size * share / 255;
    struct overlap overlap;
    bts_find_overlap(bytes, cut, bytes + cut, size - cut, &overlap);
    REQUIRE(overlap.new_start <= min_u64(cut, size - cut));

    struct piece_bytes piece = {bytes, size, .earlier_bytes = bytes, .earlier_size = cut};
    bts_decode(&piece, &(struct decoder_tools){
                           .graph = world.graph, .locator = &world.locator, .output = &world.output});
    world_close(&world);
}
