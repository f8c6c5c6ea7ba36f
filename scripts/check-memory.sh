#!/bin/sh
# Runs the Rust lifecycle tests under valgrind, which fails on a leak, an invalid access or a use of undefined memory.
# It uses the binary that `cargo test --release` builds. Arguments choose other tests.
set -eu
cd "$(dirname "$0")/.."

command -v valgrind >/dev/null || { echo 'This check needs valgrind: apt-get install valgrind' >&2; exit 2; }
[ $# -gt 0 ] || set -- tests::lifecycle registry:: --skip variants_of_a_family

# Fair scheduling, because valgrind runs one thread at a time and helpers spin. Rust's hash tables are reached only by
# inner pointers, which valgrind calls possibly lost.
runner='["valgrind", "--quiet", "--error-exitcode=1", "--fair-sched=yes", "--leak-check=full",
  "--show-leak-kinds=definite,indirect", "--errors-for-leak-kinds=definite,indirect"]'
exec cargo test --release --locked --lib --config "target.'cfg(unix)'.runner = $runner" -- --test-threads=1 "$@"
