#include "support/pt_writer.h"

#include "base/error.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

const char *put_hex(perf_bytes *bytes, const char *text)
{
    for (; isxdigit((u8)text[0]) && isxdigit((u8)text[1]); text += 2)
        VEC_PUSH(bytes, (u8)strtoul((char[]){text[0], text[1], '\0'}, NULL, 16));
    return text;
}

static void put_number(perf_bytes *bytes, u64 value, unsigned size)
{
    for (unsigned i = 0; i < size; i++)
        VEC_PUSH(bytes, (u8)(value >> 8 * i));
}

static bool put_fixed(perf_bytes *bytes, const char *name, u64 payload)
{
    static const struct {
        const char *name, *opcode;
        unsigned payload_size;
    } packets[] = {
        {"psb", "02820282028202820282028202820282", 0},
        {"psbend", "0223", 0},
        {"ovf", "02f3", 0},
        {"stop", "0283", 0},
        {"pad", "00", 0},
        {"tsc", "19", 7},
        {"tma", "0273", 5},
        {"mtc", "59", 1},
        {"cbr", "0203", 2},
        {"exec", "99", 1},
        {"pip", "0243", 6},
        {"vmcs", "02c8", 5},
        {"mnt", "02c388", 8},
        {"ptw4", "0212", 4},
        {"ptw", "0232", 8},
        {"ptw+", "02b2", 8},
        {"mwait", "02c2", 8},
        {"pwre", "0222", 2},
        {"exstop", "0262", 0},
        {"exstop+", "02e2", 0},
        {"pwrx", "02a2", 5},
        {"bbp", "0263", 1},
        {"bep", "0233", 0},
        {"bep+", "02b3", 0},
        {"cfe", "0213", 2},
        {"trig", "d9", 2},
    };
    for (size_t i = 0; i < COUNT_OF(packets); i++) {
        if (strcmp(name, packets[i].name) == 0) {
            put_hex(bytes, packets[i].opcode);
            put_number(bytes, payload, packets[i].payload_size);
            return true;
        }
    }
    return false;
}

static bool put_ip(perf_bytes *bytes, const char *name, unsigned form, u64 ip)
{
    static const struct {
        const char *name;
        u8 opcode;
    } packets[] = {{"tip", 0x0d}, {"pge", 0x11}, {"pgd", 0x01}, {"fup", 0x1d}};
    static const unsigned sizes[8] = {[1] = 2, [2] = 4, [3] = 6, [4] = 6, [6] = 8};
    for (size_t i = 0; i < COUNT_OF(packets); i++) {
        if (strcmp(name, packets[i].name) == 0) {
            VEC_PUSH(bytes, (u8)(packets[i].opcode | form << 5));
            put_number(bytes, ip, sizes[form]);
            return true;
        }
    }
    return false;
}

static void put_tnt(perf_bytes *bytes, const char *letters)
{
    u64 bits = 1;
    for (; *letters; letters++)
        bits = bits << 1 | (*letters == 'T');
    if (bits < 128) {
        VEC_PUSH(bytes, (u8)(bits << 1));
    } else {
        put_hex(bytes, "02a3");
        put_number(bytes, bits, 6);
    }
}

static void put_cyc(perf_bytes *bytes, u64 cycles)
{
    VEC_PUSH(bytes, (u8)(cycles << 3 | (cycles > 31 ? 7 : 3)));
    for (cycles >>= 5; cycles; cycles >>= 7)
        VEC_PUSH(bytes, (u8)(cycles << 1 | (cycles > 127)));
}

static void put_word(perf_bytes *bytes, char *word)
{
    const char *head = strsep(&word, ":"), *argument = word ? word : "", *slash = strchr(head, '/');
    char name[16];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(head, "/"), head);
    unsigned variant = slash ? (unsigned)strtoul(slash + 1, NULL, 16) : word ? 3 : 0;
    u64 value = strtoull(argument, NULL, 16);
    if (strcmp(name, "at") == 0) {
        put_fixed(bytes, "psb", 0);
        put_fixed(bytes, "exec", 1);
        put_ip(bytes, "fup", variant, value);
        put_fixed(bytes, "psbend", 0);
    } else if (strcmp(name, "tnt") == 0) {
        put_tnt(bytes, argument);
    } else if (strcmp(name, "cyc") == 0) {
        put_cyc(bytes, value);
    } else if (strcmp(name, "raw") == 0) {
        put_hex(bytes, argument);
    } else if (strcmp(name, "tsx") == 0) {
        put_fixed(bytes, "exec", 0x20 | value);
    } else if (strcmp(name, "evd") == 0) {
        put_number(bytes, 0x5302 | variant << 16, 3);
        put_number(bytes, value, 8);
    } else if (strcmp(name, "bip") == 0) {
        put_number(bytes, variant << 3 | 4, 1);
        put_number(bytes, value, 8);
    } else if (!put_fixed(bytes, name, value) && !put_ip(bytes, name, variant, value)) {
        fatal("no packet is called %s", name);
    }
}

void pt_write(perf_bytes *bytes, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *words = mem_vprintf(format, arguments), *rest;
    va_end(arguments);
    for (char *word = strtok_r(words, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
        put_word(bytes, word);
    free(words);
}
