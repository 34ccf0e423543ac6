#include "report/flame_svg.h"

#include "base/embedded.h"
#include "base/hash.h"
#include "base/text.h"
#include "report/brief_names.h"
#include "report/markup.h"

#include <inttypes.h>
#include <string.h>

enum {
    MOST_FRAMES = 20000,      /* beyond this a browser is slow to read the file */
    MOST_STILL_FRAMES = 1500, /* and to lay it out; the script shows the others as they come into view */
    WIDTH_PX = 1000,          /* of the still image; the script makes it that of the window */
    HEADER_PX = 56,
    ROW_PX = 20,
    FOOTER_PX = 6,
    NARROWEST_LABEL_PX = 24,
};

static const char *asset(const char *name)
{
    const struct embedded_file *file = embedded_assets;
    while (strcmp(file->name, name) != 0)
        file++;
    return file->text;
}

static int compare_by_width(const void *a, const void *b)
{
    const struct flame_node *left = *(struct flame_node *const *)a, *right = *(struct flame_node *const *)b;
    if (left->total != right->total)
        return compare_u64(right->total, left->total);
    return left->depth != right->depth ? compare_u64(left->depth, right->depth)
                                       : compare_u64(left->start, right->start);
}

/* The narrowest of so many widest nodes. A parent sorts before its children, so those are a tree. */
static const struct flame_node *last_to_draw(const struct flame *flame, size_t most)
{
    size_t count = flame->nodes.count;
    const struct flame_node **ranked = mem_alloc(count, sizeof(struct flame_node *));
    memcpy(ranked, flame->nodes.items, count * sizeof(struct flame_node *));
    qsort(ranked, count, sizeof(struct flame_node *), compare_by_width);
    const struct flame_node *last = ranked[min_u64(count, most) - 1];
    free(ranked);
    return last;
}

static bool is_drawn(const struct flame_node *node, const struct flame_node *last)
{
    return compare_by_width(&node, &last) <= 0;
}

static void print_amount(FILE *out, const struct flame *flame, u64 amount)
{
    if (flame->measure <= FLAME_TIME)
        fputs(text_duration(amount).text, out);
    else
        fprintf(out, "%s %s", text_count(amount).text, FLAME_MEASURE_NAMES[flame->measure]);
}

/* The colour comes from a hash of the name, so that a function looks the same wherever it is. */
static void print_colour(FILE *out, const struct flame_node *node)
{
    static const struct {
        unsigned first_hue, hues, saturation;
    } palettes[] = {
        [FLAME_GROUP] = {0, 1, 0}, [FLAME_FUNCTION] = {8, 42, 90}, [FLAME_OUTSIDE] = {190, 35, 65}};
    u64 hash = hash_text(node->name);
    fprintf(out, "hsl(%u,%u%%,%u%%)", palettes[node->kind].first_hue + (u32)hash % palettes[node->kind].hues,
            palettes[node->kind].saturation, 68 + (u32)(hash >> 32) % 10);
}

/* Red for time that the typical call did not spend, and blue where it spent more. */
static void print_colour_of_change(FILE *out, const struct flame *flame, const struct flame_node *node)
{
    double own = (double)node->total, typical = (double)node->typical / (double)flame->typical_count;
    double change = node->kind == FLAME_GROUP ? 0 : (own - typical) / (own > typical ? own : typical);
    double strength = change < 0 ? -change : change;
    fprintf(out, "hsl(%d,%.0f%%,%.0f%%)", change < 0 ? 215 : 4, 90 * strength, 88 - 20 * strength);
}

static void print_tip(FILE *out, const struct flame *flame, const struct flame_node *node, double percent)
{
    fputs("<title>", out);
    markup_print(out, MARKUP_XML, node->name);
    fputs(": ", out);
    print_amount(out, flame, node->total);
    fprintf(out, " (%.2f%%)", percent);
    if (node->kind != FLAME_GROUP) {
        fputs(", self ", out);
        print_amount(out, flame, node->self);
        fprintf(out, ", %s %s%s", text_count(node->calls).text, flame->event ? "sample" : "call",
                text_plural(node->calls));
    }
    if (node->kind != FLAME_GROUP && flame->typical_count) {
        fputs(", typical ", out);
        print_amount(out, flame, node->typical / flame->typical_count);
    }
    fputs("</title>", out);
}

/* An inner <svg> clips its label, so nobody has to measure text. */
static void print_frame(FILE *out, const struct flame *flame, const struct flame_node *node,
                        const char *label, bool is_shown)
{
    double whole = (double)flame->nodes.items[0]->total;
    double percent = 100 * (double)node->total / whole;
    fprintf(
        out,
        "<svg class=\"frame%s\" x=\"%.4f%%\" y=\"%zu\" width=\"%.4f%%\" height=\"%d\" data-start=\"%" PRIu64
        "\" data-total=\"%" PRIu64 "\">",
        !is_shown                                       ? " hidden"
        : percent * WIDTH_PX / 100 < NARROWEST_LABEL_PX ? " narrow"
                                                        : "",
        100 * (double)node->start / whole, HEADER_PX + node->depth * ROW_PX, percent, ROW_PX - 1, node->start,
        node->total);
    print_tip(out, flame, node, percent);
    fputs("<rect width=\"100%\" height=\"100%\" fill=\"", out);
    if (flame->typical_count)
        print_colour_of_change(out, flame, node);
    else
        print_colour(out, node);
    fputs("\"/><text x=\"4\" y=\"14\">", out);
    markup_print(out, MARKUP_XML, label);
    fputs("</text></svg>\n", out);
}

static void print_header(FILE *out, const struct flame *flame)
{
    const struct flame_node *root = flame->nodes.items[0];
    fputs("<text id=\"heading\" x=\"4\" y=\"22\">", out);
    if (flame->call_id)
        fprintf(out, "Call %" PRId64 ": ", flame->call_id);
    else if (flame->span.until_id)
        fprintf(out, "Call %" PRId64 " until %" PRId64 ": ", flame->span.call_id, flame->span.until_id);
    else
        fputs(flame->event ? "An estimate from samples: " : "All calls: ", out);
    print_amount(out, flame, root->total);
    if (flame->event) {
        fputs(" of ", out);
        markup_print(out, MARKUP_XML, flame->event);
    }
    fprintf(out, "</text>\n<text id=\"details\" x=\"4\" y=\"46\">Callers are above callees, and width is %s.",
            FLAME_MEASURE_NAMES[flame->measure]);
    if (flame->typical_count)
        fputs(" Red is more than in the typical one, and blue is less.", out);
    if (flame->nodes.count > MOST_FRAMES)
        fprintf(out, " The %s narrowest frames are left out.",
                text_count(flame->nodes.count - MOST_FRAMES).text);
    fputs("</text>\n", out);
}

void flame_print_svg(FILE *out, const struct flame *flame)
{
    const struct flame_node *last = last_to_draw(flame, MOST_FRAMES),
                            *last_still = last_to_draw(flame, MOST_STILL_FRAMES);
    struct brief_names names = {0};
    size_t rows = 0;
    VEC_EACH (node, &flame->nodes) {
        if (is_drawn(*node, last)) {
            rows = max_u64(rows, (*node)->depth + 1);
            brief_names_add(&names, text_of((*node)->name));
        }
    }
    brief_names_settle(&names);
    fprintf(
        out,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%zu\" data-narrowest-label=\"%d\">\n"
        /* For each frame's title, Chromium looks for the document's among all that it has read. */
        "<title>Flame graph</title>\n"
        "<style><![CDATA[\n%s]]></style>\n"
        "<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n",
        WIDTH_PX, HEADER_PX + rows * ROW_PX + FOOTER_PX, NARROWEST_LABEL_PX, asset("flame_style"));
    print_header(out, flame);
    VEC_EACH (node, &flame->nodes)
        if (is_drawn(*node, last))
            print_frame(out, flame, *node,
                        (*node)->kind == FLAME_GROUP ? (*node)->name
                                                     : brief_names_find(&names, text_of((*node)->name)),
                        is_drawn(*node, last_still));
    brief_names_free(&names);
    fprintf(out, "<script><![CDATA[\n%s]]></script>\n</svg>\n", asset("flame_script"));
}
