#!/bin/sh
# usage: demo.sh PT2DB CASE_FOLDER OUT_DB
# Converts the sample recording, and asks the database which request was slow and why.
set -eu
pt2db=$1 sample=${2:?the sample recording could not be made} database=$3

ask() {
    printf '\n%s\n\n' "$1"
    echo "$2" | sed 's/^/    /'
    echo
    sqlite3 -init /dev/null -batch -readonly -box "$database" "$2"
}

cat <<END

The sample is a server answering 200 requests. Its Intel PT trace was made in software, so that this works on
any machine; a real one comes from: perf record -e intel_pt/cyc/u -- PROGRAM

\$ pt2db --symfs symfs perf.data $database
END
"$pt2db" --force --symfs "$sample/symfs" "$sample/perf.data" "$database"

ask "How long does each function take?" \
    "SELECT symbol, count(*) AS calls, min(elapsed_time) AS min_ns, max(elapsed_time) AS max_ns
FROM calls_view WHERE symbol != 'unknown' GROUP BY symbol ORDER BY sum(elapsed_time) DESC LIMIT 6"

ask "Which requests were the slowest?" \
    "SELECT id, elapsed_time AS ns, branch_count, insn_count
FROM calls_view WHERE symbol = 'handle_request' ORDER BY ns DESC LIMIT 3"

ask "What did the slowest one do?" \
    "WITH slow AS (SELECT calls.* FROM calls JOIN calls_view v USING (id)
              WHERE symbol = 'handle_request' ORDER BY elapsed_time DESC LIMIT 1)
SELECT printf('%*s', 2 * (c.depth - slow.depth), '') || symbol AS call, elapsed_time AS ns, c.off_cpu_time AS off_cpu_ns
FROM slow JOIN calls c ON c.id BETWEEN slow.id AND slow.last_descendant_id JOIN calls_view v ON v.id = c.id
WHERE c.kind = 'call' ORDER BY c.id"

printf '\nThat request missed the cache, and slept in load_from_disk. Ask more with: sqlite3 %s\n' "$database"
