//! The views by name, the demo's questions, and the search of the command palette.

use icesonde_protocol::diagnosis::Topic;

use crate::route::View;

pub const TABLE_VIEWS: [(&str, View); 10] = [
    ("Overview", View::Overview),
    ("History", View::History),
    ("Files", View::Files),
    ("Partitions", View::Partitions),
    ("Schema", View::Schema),
    ("Metadata tree", View::Metadata),
    ("Data", View::Data),
    ("Query", View::Query),
    ("Share", View::Share),
    ("Change", View::Change),
];
pub const INVESTIGATIONS: [(&str, View); 5] = [
    ("Compare", View::Diagnosis(Topic::Comparison)),
    ("Bisect", View::Bisect),
    ("Trace", View::Trace),
    ("Chart", View::Chart),
    ("Writers", View::Diagnosis(Topic::Writers)),
];
/// For a Parquet file. Other files have all but the first.
pub const FILE_VIEWS: [(&str, View); 3] = [
    ("File", View::Overview),
    ("Data", View::Data),
    ("Query", View::Query),
];

pub fn diagnoses() -> [(&'static str, View); 8] {
    Topic::DIAGNOSES.map(|topic| (topic.title(), View::Diagnosis(topic)))
}

/// What a user may want, in the words that they may search by.
pub const TASKS: [(&str, View); 6] = [
    (
        "Find what is wrong, slow or bloated",
        View::Diagnosis(Topic::Health),
    ),
    ("Explain a slow filter", View::Diagnosis(Topic::Pruning)),
    (
        "Compact or optimize small files",
        View::Diagnosis(Topic::Compaction),
    ),
    (
        "Expire snapshots, and see what expiry frees",
        View::Diagnosis(Topic::Retention),
    ),
    ("Find a bad commit, and roll back", View::Bisect),
    ("Tag, branch, alter or clean up this table", View::Change),
];

/// Each with the parameters that follow the demo table's in a URL.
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
    ("What would expiry free?", "view=retention"),
    (
        "Which commit wrote negative amounts?",
        "view=bisect&set.sql=SELECT+count(*)+%3D+0+FROM+t+WHERE+amount+%3C+0",
    ),
    (
        "What has changed since the audit?",
        "view=compare&set.from=audit-q1",
    ),
];

pub const SHORTCUTS: [(&str, &str); 7] = [
    (
        "Ctrl+K",
        "Go to a view, a table or a ref, or look up a term",
    ),
    ("?", "These shortcuts, and Iceberg's terms"),
    ("/", "The filter"),
    ("← →", "Pin the commit before, or after"),
    ("Ctrl+Enter", "Run the query"),
    ("Ctrl+Space", "Offer completions, of which Tab takes one"),
    ("Esc", "Close"),
];

/// The places of the names that hold every typed word. Those with a word that starts as the text does come first.
pub fn matching<'a>(names: impl IntoIterator<Item = &'a str>, typed: &str) -> Vec<usize> {
    let typed = typed.trim().to_lowercase();
    let rank = |name: String| {
        let holds_all = typed.split_whitespace().all(|word| name.contains(word));
        holds_all.then(|| {
            (
                !name.starts_with(&typed),
                !name.contains(&format!(" {typed}")),
            )
        })
    };
    let mut found = Vec::from_iter(
        names
            .into_iter()
            .enumerate()
            .filter_map(|(index, name)| Some((rank(name.to_lowercase())?, index))),
    );
    found.sort_by_key(|&((is_later, is_inside), index)| (is_later, is_later && is_inside, index));
    found.into_iter().map(|(_, index)| index).collect()
}
