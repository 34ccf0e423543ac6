#include "base/spill_pages.h"

#include "base/memory.h"

#include <string.h>

enum { PAGES_OF_A_BUNDLE = 32 };

static void wait_for(struct spill_pages *pages, struct page_bundle *bundle)
{
    if (bundle->is_submitted)
        pool_wait(pages->pool, &bundle->task);
    bundle->is_submitted = false;
}

static void submit(struct spill_pages *pages, struct page_bundle *bundle,
                   void (*run)(struct task *, unsigned))
{
    bundle->is_submitted = true;
    pool_submit(pages->pool, &bundle->task, run);
}

/* Takes it back from the pool, with room and without pages. */
static struct page_bundle *emptied(struct spill_pages *pages, struct page_bundle *bundle)
{
    wait_for(pages, bundle);
    u8 *bytes = bundle->bytes ? bundle->bytes : mem_alloc(PAGES_OF_A_BUNDLE, pages->page_size);
    *bundle = (struct page_bundle){.pages = pages, .bytes = bytes};
    return bundle;
}

/* ---- Writing ---- */

static void write_bundle(struct task *task, unsigned worker)
{
    (void)worker;
    const struct page_bundle *bundle = CONTAINER_OF(task, struct page_bundle, task);
    spill_write(bundle->pages->spill, bundle->offset, bundle->bytes,
                bundle->count * bundle->pages->page_size);
}

u64 spill_pages_add(struct spill_pages *pages, const void *page)
{
    struct page_bundle *bundle = &pages->bundles[pages->own];
    if (bundle->count == PAGES_OF_A_BUNDLE) {
        submit(pages, bundle, write_bundle);
        pages->own = !pages->own;
    }
    if (!bundle->count || bundle->is_submitted) {
        bundle = emptied(pages, &pages->bundles[pages->own]);
        bundle->offset = spill_reserve(pages->spill, PAGES_OF_A_BUNDLE * pages->page_size);
    }
    size_t at = bundle->count++ * pages->page_size;
    memcpy(bundle->bytes + at, page, pages->page_size);
    return bundle->offset + at;
}

static bool holds(const struct spill_pages *pages, const struct page_bundle *bundle, u64 offset)
{
    return offset - bundle->offset < bundle->count * pages->page_size;
}

void spill_pages_change(struct spill_pages *pages, u64 offset, const void *bytes, size_t size)
{
    struct page_bundle *own = &pages->bundles[pages->own], *other = &pages->bundles[!pages->own];
    if (holds(pages, own, offset)) {
        memcpy(own->bytes + (offset - own->offset), bytes, size);
        return;
    }
    if (holds(pages, other, offset))
        wait_for(pages, other);
    spill_write(pages->spill, offset, bytes, size);
}

void spill_pages_flush(struct spill_pages *pages)
{
    if (pages->bundles[pages->own].count)
        write_bundle(&pages->bundles[pages->own].task, 0);
    for (size_t i = 0; i < COUNT_OF(pages->bundles); i++) {
        wait_for(pages, &pages->bundles[i]);
        pages->bundles[i].count = 0;
    }
}

/* ---- Reading ---- */

static void read_bundle(struct task *task, unsigned worker)
{
    (void)worker;
    const struct page_bundle *bundle = CONTAINER_OF(task, struct page_bundle, task);
    size_t size = bundle->pages->page_size;
    for (size_t i = 0; i < bundle->count; i++)
        spill_read(bundle->pages->spill, bundle->offsets[i], bundle->bytes + i * size, size);
}

static struct page_bundle *aimed(struct spill_pages *pages, struct page_bundle *bundle, const u64 *offsets,
                                 size_t count)
{
    emptied(pages, bundle)->offsets = offsets;
    bundle->count = min_u64(count, PAGES_OF_A_BUNDLE);
    return bundle;
}

const void *spill_pages_read(struct spill_pages *pages, const u64 *offsets, size_t count, size_t index)
{
    size_t first = index - index % PAGES_OF_A_BUNDLE, next = first + PAGES_OF_A_BUNDLE;
    if (pages->bundles[pages->own].offsets != offsets + first) {
        pages->own = !pages->own;
        struct page_bundle *own = &pages->bundles[pages->own];
        if (own->offsets != offsets + first)
            read_bundle(&aimed(pages, own, offsets + first, count - first)->task, 0);
        if (next < count)
            submit(pages, aimed(pages, &pages->bundles[!pages->own], offsets + next, count - next),
                   read_bundle);
        wait_for(pages, own);
    }
    return pages->bundles[pages->own].bytes + (index - first) * pages->page_size;
}

void spill_pages_free(struct spill_pages *pages)
{
    for (size_t i = 0; i < COUNT_OF(pages->bundles); i++) {
        wait_for(pages, &pages->bundles[i]);
        free(pages->bundles[i].bytes);
    }
}
