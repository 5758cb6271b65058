//! Iceberg's terms, each in a sentence or two.

/// Each term with its meaning. A longer term comes before any that it holds.
pub const TERMS: [(&str, &str); 31] = [
    (
        "Bin-pack",
        "Compaction that fills files up to the target size, and does not sort their rows.",
    ),
    (
        "Manifest list",
        "The file that lists one snapshot's manifests, with the range of partitions in each.",
    ),
    (
        "Manifest",
        "A file that lists data or delete files, with their partitions and column bounds. Query \
         planning reads manifests.",
    ),
    (
        "Metadata log",
        "The table's earlier metadata files, as far as they are still recorded.",
    ),
    (
        "Metadata file",
        "The JSON file that defines the table: its schemas, partition specs, snapshots, branches \
         and tags. Each commit writes a new one.",
    ),
    (
        "Position delete",
        "A file that removes rows by their data file and position.",
    ),
    (
        "Equality delete",
        "A file that removes every older row with given values. Each reader must compare all \
         rows against it.",
    ),
    (
        "Deletion vector",
        "A bitmap of one data file's removed rows. It replaces position deletes in format \
         version 3.",
    ),
    (
        "Delete file",
        "A file that marks rows as removed, without rewriting their data file. Every read has \
         to apply it.",
    ),
    (
        "Data file",
        "A Parquet, ORC or Avro file of rows. It is never changed, only replaced.",
    ),
    (
        "Before deletes",
        "Counted from the data files alone, so the count includes rows that delete files remove.",
    ),
    (
        "Row group",
        "A slice of a Parquet file with statistics of its own, which a reader can skip.",
    ),
    (
        "Sequence number",
        "A commit's position in the table's history. It decides which delete files apply to which \
         data files.",
    ),
    (
        "Sort order",
        "How writers are asked to order rows within a file. Nothing enforces it.",
    ),
    (
        "Format version",
        "The version of the Iceberg specification: 2 added delete files, and 3 added deletion \
         vectors and row ids.",
    ),
    (
        "Merge-on-read",
        "A change writes delete files: writes are cheap, but every read is slower until \
         compaction.",
    ),
    (
        "Copy-on-write",
        "A change rewrites each data file that it touches: writes are costly, but reads have no \
         extra cost.",
    ),
    (
        "Skew",
        "How unevenly data is spread across partitions. The largest partition limits a job's \
         speed.",
    ),
    (
        "Spec",
        "The partition spec: how a row's partition is derived. Files keep the spec that they were \
         written with.",
    ),
    (
        "Partition",
        "The rows that share partition values, such as a day. A filter on those values skips other \
         partitions' files.",
    ),
    (
        "Snapshot",
        "The state of the table after one commit. A snapshot can be read until it expires.",
    ),
    (
        "Commit",
        "One atomic change to the table, which creates a snapshot.",
    ),
    (
        "Branch",
        "A named line of commits. Readers and writers use main unless they ask for another.",
    ),
    (
        "Tag",
        "A name for one snapshot, which keeps it from expiring.",
    ),
    (
        "Operation",
        "append adds rows, overwrite and delete change them, and replace rewrites files with \
         the same rows.",
    ),
    (
        "Compaction",
        "Rewriting small files, and files with deletes, into fewer, larger files.",
    ),
    (
        "Clustering",
        "How narrow a range of a column's values each file contains. Narrow ranges let a filter \
         skip more files.",
    ),
    (
        "Pruning",
        "Skipping manifests and files by their partition values and column bounds, without reading \
         their rows.",
    ),
    (
        "Retention",
        "How long snapshots are kept. Expiring snapshots frees the files that only they use.",
    ),
    (
        "Orphan",
        "A file under the table's location that no metadata references, often left by a failed \
         job.",
    ),
    (
        "Bound",
        "The lowest or highest value of a column in a file, as its manifest records it.",
    ),
];

/// Gives the term that one of the page's labels uses, and its meaning, on two lines.
pub fn explain(label: &str) -> Option<String> {
    let words = format!(" {} ", label.to_lowercase().replace(',', " "));
    let is_used = |term: &str| {
        ["", "s", "es", "ing"]
            .iter()
            .any(|end| words.contains(&format!(" {}{end} ", term.to_lowercase())))
    };
    TERMS
        .iter()
        .find(|(term, _)| is_used(term))
        .map(|(term, meaning)| format!("{term}\n{meaning}"))
}
