//! The `quell` command's audio readers and writers, as a library so that they can be fuzzed.

pub mod audio;
