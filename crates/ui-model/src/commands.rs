//! The tasks by name, the demo's questions, and the search of the command palette.

use icesonde_protocol::diagnosis::Topic;

use crate::route::View;

/// What a user may want, with the other words that they may search for it by.
pub struct UserTask {
    /// The words that are shown.
    pub name: &'static str,
    /// The names that Iceberg, its engines and other table formats have for it.
    pub synonyms: &'static str,
    /// The view in which it is done.
    pub view: View,
    /// The action whose form opens, if the view is Change.
    pub action: Option<&'static str>,
}

const fn task(name: &'static str, synonyms: &'static str, view: View) -> UserTask {
    UserTask {
        name,
        synonyms,
        view,
        action: None,
    }
}

const fn diagnosis(name: &'static str, synonyms: &'static str, topic: Topic) -> UserTask {
    task(name, synonyms, View::Diagnosis(topic))
}

const fn action(name: &'static str, synonyms: &'static str, action: &'static str) -> UserTask {
    UserTask {
        name,
        synonyms,
        view: View::Change,
        action: Some(action),
    }
}

/// The tasks that the palette offers for a table.
pub const TASKS: &[UserTask] = &[
    diagnosis(
        "Find what is wrong, slow or bloated",
        "problems diagnose",
        Topic::Health,
    ),
    diagnosis(
        "Download a health report",
        "export html json",
        Topic::Health,
    ),
    diagnosis(
        "Explain a slow filter",
        "query plan pushdown skipping",
        Topic::Pruning,
    ),
    diagnosis(
        "Sort or z-order the data",
        "zorder z order cluster",
        Topic::Clustering,
    ),
    diagnosis(
        "Try another partition spec",
        "repartition bucket evolution what if",
        Topic::Repartitioning,
    ),
    diagnosis(
        "Compact small files",
        "optimize optimise binpack bin-pack rewrite_data_files",
        Topic::Compaction,
    ),
    diagnosis(
        "Expire snapshots",
        "vacuum retention clean up expiry expire_snapshots",
        Topic::Retention,
    ),
    diagnosis(
        "Find orphan files",
        "vacuum storage breakdown space remove_orphan_files",
        Topic::Storage,
    ),
    diagnosis(
        "See what delete files cost",
        "deletes merge-on-read equality position",
        Topic::Deletes,
    ),
    diagnosis(
        "Check for missing or corrupt files",
        "audit verify",
        Topic::Audit,
    ),
    diagnosis(
        "Profile the columns",
        "size nulls analyze statistics ndv distinct histogram top values",
        Topic::Columns,
    ),
    diagnosis(
        "Find duplicate keys",
        "duplicates unique primary",
        Topic::Columns,
    ),
    diagnosis(
        "Find missing days",
        "gaps freshness late stale",
        Topic::Timeline,
    ),
    diagnosis(
        "Date the schema and property changes",
        "evolution properties ddl",
        Topic::Activity,
    ),
    diagnosis(
        "Compare two snapshots",
        "diff changes what changed changelog cdc",
        Topic::Comparison,
    ),
    task(
        "Show the table properties",
        "tblproperties settings configuration",
        View::Schema,
    ),
    task("Preview the rows", "data sample", View::Data),
    task("Count the rows", "row count live size", View::Overview),
    task(
        "Write a query, or chart its result",
        "sql plot graph saved queries",
        View::Query,
    ),
    task(
        "Time travel to a snapshot",
        "version as of branches tags refs commits",
        View::History,
    ),
    task("Find the commit that broke the data", "bad", View::Bisect),
    task(
        "List all tables by size",
        "inventory catalog largest stale cost growth",
        View::Inventory,
    ),
    task(
        "Alter the table, or write rows",
        "rename add drop column insert update delete import upsert",
        View::Change,
    ),
    action(
        "Roll back to a snapshot",
        "rollback restore undo revert rollback_to_snapshot",
        "roll-back",
    ),
    action(
        "Set table properties",
        "tblproperties alter",
        "set-properties",
    ),
    action("Create a tag", "", "create-tag"),
    action("Create a branch", "", "create-branch"),
    action(
        "Repair a broken table",
        "fix missing files duplicates corrupt manifests",
        "repair",
    ),
    action(
        "Roll back to an intact snapshot",
        "rollback recover",
        "roll-back-to-whole",
    ),
];

/// The demo's questions, each with the parameters that follow the demo table's in a URL.
pub const DEMO_QUESTIONS: [(&str, &str); 6] = [
    ("What is wrong with this table?", "view=health"),
    (
        "Which partitions need compacting?",
        "view=compaction&set.min-input-files=2",
    ),
    (
        "Why does one customer's lookup read so much?",
        "view=pruning&filter=customer_id+%3D+42",
    ),
    ("What would expiring snapshots free?", "view=retention"),
    (
        "Which commit wrote negative amounts?",
        "view=bisect&set.sql=SELECT+count(*)+%3D+0+FROM+t+WHERE+amount+%3C+0",
    ),
    (
        "What has changed since the audit?",
        "view=compare&set.from=audit-q1",
    ),
];

/// The keyboard shortcuts, each with what it does.
pub const SHORTCUTS: [(&str, &str); 9] = [
    (
        "Ctrl+K",
        "Find a view, a task, a table, a branch, a tag or a term",
    ),
    ("?", "These shortcuts, and Iceberg's terms"),
    ("/", "Go to the filter"),
    ("← →", "Select the previous or the next snapshot"),
    ("Ctrl+Enter", "Run the query"),
    ("Ctrl+Space", "Show completions. Tab accepts one."),
    (
        "Enter",
        "In a grid: select a cell, and then show its whole value",
    ),
    ("Ctrl+C", "In a grid: copy the selected cells"),
    ("Esc", "Close"),
];

/// Gives the indexes of the names that hold every typed word. Those that start with the text come
/// first, and then those with a word that does.
pub fn matching_indexes<'a>(names: impl IntoIterator<Item = &'a str>, typed: &str) -> Vec<usize> {
    let typed = typed.trim().to_lowercase();
    let mut found = Vec::new();
    for (index, name) in names.into_iter().enumerate() {
        if let Some(position) = match_position(&name.to_lowercase(), &typed) {
            found.push((position as u8, index));
        }
    }
    found.sort();
    found.into_iter().map(|(_, index)| index).collect()
}

/// Where the typed text is in a name, from the best match to the worst.
enum MatchPosition {
    NameStart,
    WordStart,
    Elsewhere,
}

/// Compares two texts in lower case. `None` means that the name lacks a typed word.
fn match_position(name: &str, typed: &str) -> Option<MatchPosition> {
    if !typed.split_whitespace().all(|word| name.contains(word)) {
        None
    } else if name.starts_with(typed) {
        Some(MatchPosition::NameStart)
    } else if name.contains(&format!(" {typed}")) {
        Some(MatchPosition::WordStart)
    } else {
        Some(MatchPosition::Elsewhere)
    }
}
