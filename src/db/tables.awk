# Prints db/tables.h from the files of schema/: for each table NAME, a `struct row_NAME` with a field for each
# column, and a `table_NAME` that describes it. db/row.h shows how they are used.
#
# It reads a CREATE TABLE as the schema writes it: a line for each column, and ");" on a line of its own.

function fail(message) {
    print FILENAME ":" FNR ": " message > "/dev/stderr"
    has_failed = 1
    exit 1
}

BEGIN {
    print "/* Generated from schema/ by src/db/tables.awk. */"
    print "#pragma once\n"
    print "#include \"db/row.h\""
}

/^CREATE TABLE/ {
    if (NF != 4 || $4 != "(")
        fail("write it as: CREATE TABLE name (")
    table = $3
    fields = columns = ""
    count = id_is_first = has_last_id = 0
    is_all_integers = 1
    next
}

table && /^\);/ {
    printf "\nstruct row_%s {\n%s};\n", table, fields
    printf "static const struct column columns_%s[] = {\n%s};\n", table, columns
    printf "static const struct table table_%s = {\"%s\", columns_%s, %d, %d, %d};\n", table, table, table, count,
        id_is_first, is_all_integers
    table = ""
}

table {
    sub(/--.*/, "")
    sub(/, *$/, "")
    if (!NF)
        next
    if (has_last_id)
        fail("the INTEGER PRIMARY KEY must be the first column or the last")
    if (/INTEGER PRIMARY KEY/) {
        id_is_first = !count
        has_last_id = count > 0
        next
    }
    defaults_to_zero = ($2 == "INTEGER" && /DEFAULT 0 *$/)
    is_all_integers = is_all_integers && defaults_to_zero
    type = $2 == "INTEGER" || $2 == "TEXT" ? $2 : "VALUE"
    fields = fields "    " (type == "INTEGER" ? "i64 " : type == "TEXT" ? "const char *" : "struct btree_value ") $1 ";\n"
    columns = columns "    {offsetof(struct row_" table ", " $1 "), COLUMN_" type ", " defaults_to_zero "},\n"
    count++
}

END {
    if (table && !has_failed)
        fail("table " table " does not end with \");\" on a line of its own")
}
