//! The entries of the page's navigation, and the view behind each of their tabs.

use icesonde_protocol::diagnosis::Topic;

use crate::route::View;

/// One entry of the navigation. It opens its first tab.
#[derive(Debug, PartialEq)]
pub struct NavigationEntry {
    /// The entry's name.
    pub title: &'static str,
    /// Its views, each after the name of its tab. A lone view has no tab.
    pub tabs: &'static [(&'static str, View)],
}

impl NavigationEntry {
    /// Whether one of its tabs is the view's.
    pub fn contains(&self, view: View) -> bool {
        self.tabs.iter().any(|(_, own)| *own == view.tab_view())
    }
}

const fn entry(title: &'static str, tabs: &'static [(&'static str, View)]) -> NavigationEntry {
    NavigationEntry { title, tabs }
}

const fn topic(topic: Topic) -> (&'static str, View) {
    (topic.title(), View::Diagnosis(topic))
}

const QUERY: NavigationEntry = entry("Query", &[("SQL", View::Query)]);
const PREVIEW: NavigationEntry = entry("Preview", &[("Preview", View::Data)]);

/// The entries of a table.
pub const TABLE_ENTRIES: &[NavigationEntry] = &[
    entry("Overview", &[("Overview", View::Overview)]),
    entry(
        "History",
        &[
            ("Snapshots", View::History),
            topic(Topic::Activity),
            topic(Topic::Comparison),
            ("Bisect", View::Bisect),
            ("Trace a row", View::Trace),
            ("Query over time", View::Chart),
            topic(Topic::Writers),
        ],
    ),
    entry(
        "Files",
        &[("Live files", View::Files), topic(Topic::Storage)],
    ),
    entry(
        "Partitions",
        &[
            ("Skew", View::Partitions),
            topic(Topic::Timeline),
            topic(Topic::Repartitioning),
        ],
    ),
    entry(
        "Columns",
        &[
            ("Profile", View::Diagnosis(Topic::Columns)),
            ("Schema", View::Schema),
            topic(Topic::Clustering),
        ],
    ),
    entry(
        "Query",
        &[
            ("SQL", View::Query),
            ("Preview", View::Data),
            topic(Topic::Pruning),
        ],
    ),
    entry(
        "Health",
        &[
            ("Findings", View::Diagnosis(Topic::Health)),
            topic(Topic::Audit),
        ],
    ),
    entry(
        "Maintenance",
        &[
            topic(Topic::Compaction),
            topic(Topic::Deletes),
            topic(Topic::Retention),
            ("All tables", View::Ranking),
        ],
    ),
    entry(
        "Metadata",
        &[
            topic(Topic::SnapshotTree),
            ("Metadata files", View::Metadata),
        ],
    ),
];

/// What can be done with a table, each after the name of its button.
pub const TABLE_ACTIONS: [(&str, View); 2] = [("Share", View::Share), ("Change", View::Change)];

/// The entries of one Parquet file.
pub const PARQUET_ENTRIES: &[NavigationEntry] =
    &[entry("File", &[("File", View::Overview)]), PREVIEW, QUERY];

/// The entries of any other file, or of a folder of files.
pub const FILE_ENTRIES: &[NavigationEntry] = &[PREVIEW, QUERY];
