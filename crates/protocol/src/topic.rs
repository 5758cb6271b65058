//! The topics that the engine writes a document about.

crate::wire! {
    /// What an analysis is about. Each topic has a view.
    #[derive(Copy, Eq, Hash)]
    pub enum Topic {
        /// The findings of every check.
        Health,
        /// Which manifests and files a filter rules out, and why.
        Pruning,
        /// How far the files' ranges of a column overlap.
        Clustering,
        /// What another partition spec would make of the table.
        Repartitioning,
        /// What rewriting small files would do.
        Compaction,
        /// What delete files cost a reader.
        Deletes,
        /// What expiring snapshots would free.
        Retention,
        /// What takes up the table's space on its store.
        Storage,
        /// Flaws in the table's metadata and files.
        Audit,
        /// What differs between two snapshots.
        Comparison,
        /// Which programs have committed to the table.
        Writers,
        /// Each column's size, nulls, bounds and distinct count.
        Columns,
        /// The partitions in time order.
        Timeline,
        /// The rows that commits added and removed, and the changes of the table's definition.
        Activity,
        /// What each earlier metadata file changed.
        MetadataLog,
        /// The manifests and files that two snapshots share.
        SnapshotTree,
    }
}

impl Topic {
    /// Gives the heading of the topic's view.
    pub const fn title(self) -> &'static str {
        match self {
            Self::Health => "Health",
            Self::Pruning => "Pruning",
            Self::Clustering => "Clustering",
            Self::Repartitioning => "Repartitioning",
            Self::Compaction => "Compaction",
            Self::Deletes => "Delete files",
            Self::Retention => "Snapshot expiry",
            Self::Storage => "Storage",
            Self::Audit => "Integrity",
            Self::Comparison => "Compare",
            Self::Writers => "Writers",
            Self::Columns => "Columns",
            Self::Timeline => "Timeline",
            Self::Activity => "Activity",
            Self::MetadataLog => "Metadata log",
            Self::SnapshotTree => "Tree",
        }
    }
}
