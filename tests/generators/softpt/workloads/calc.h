/* Work shared by the small programs: make up expressions, parse, compile and run them, sort the results. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KEEP static __attribute__((noinline))

struct node {
    int op, value;
    struct node *left, *right;
};

KEEP unsigned roll(unsigned *state, unsigned n)
{
    *state = *state * 1664525 + 1013904223;
    return (*state >> 12) % n;
}

KEEP char *invent(char *p, unsigned *state, int depth)
{
    if (!depth || !roll(state, 6))
        return p + sprintf(p, "%u", roll(state, 1000));
    *p++ = '(';
    p = invent(p, state, depth - 1);
    *p++ = "+-*&^%"[roll(state, 6)];
    p = invent(p, state, depth - 1);
    return stpcpy(p, ")");
}

KEEP struct node *make_node(int op, int value, struct node *left, struct node *right)
{
    struct node *n = malloc(sizeof *n);
    *n = (struct node){op, value, left, right};
    return n;
}

KEEP struct node *parse_sum(char **p);

KEEP struct node *parse_atom(char **p)
{
    if (**p != '(')
        return make_node(0, strtol(*p, p, 10), NULL, NULL);
    ++*p;
    struct node *n = parse_sum(p);
    ++*p;
    return n;
}

KEEP struct node *parse_product(char **p)
{
    struct node *n = parse_atom(p);
    while (**p && strchr("*&%", **p)) {
        int op = (unsigned char)*(*p)++;
        n = make_node(op, 0, n, parse_atom(p));
    }
    return n;
}

KEEP struct node *parse_sum(char **p)
{
    struct node *n = parse_product(p);
    while (**p && strchr("+-^", **p)) {
        int op = (unsigned char)*(*p)++;
        n = make_node(op, 0, n, parse_product(p));
    }
    return n;
}

KEEP int *compile(int *code, struct node *n)
{
    if (n->op) {
        code = compile(compile(code, n->left), n->right);
        *code++ = strchr("+-*&^%", n->op) - "+-*&^%" + 2;
    } else {
        *code++ = 1, *code++ = n->value;
    }
    free(n);
    return code;
}

KEEP unsigned execute(const int *code)
{
    unsigned stack[16] = {0}, *top = stack;
    for (;;)
        switch (*code++) {
        case 1:
            *++top = *code++;
            break;
        case 2:
            top--, *top += top[1];
            break;
        case 3:
            top--, *top -= top[1];
            break;
        case 4:
            top--, *top *= top[1];
            break;
        case 5:
            top--, *top &= top[1];
            break;
        case 6:
            top--, *top ^= top[1];
            break;
        case 7:
            top--, *top %= top[1] | 1;
            break;
        default:
            return *top;
        }
}

KEEP int compare(const void *a, const void *b)
{
    return (*(const unsigned *)a > *(const unsigned *)b) - (*(const unsigned *)a < *(const unsigned *)b);
}

/* About 12000 taken branches and one system call a round. */
KEEP unsigned calc(unsigned seed, int rounds)
{
    unsigned sum = 0, result[8];
    while (rounds--) {
        for (int i = 0; i < 8; i++) {
            char text[256], *p = text;
            int code[128];
            invent(text, &seed, 4);
            *compile(code, parse_sum(&p)) = 0;
            result[i] = execute(code);
        }
        qsort(result, 8, sizeof *result, compare);
        dprintf(1, "%u\n", sum += result[4]);
    }
    return sum;
}
