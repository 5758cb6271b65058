//! Chooses the module that writes a topic.

use icesonde_core::Result;
use icesonde_protocol::diagnosis::Topic;

use super::{
    activity, audit, clustering, columns, compaction, comparison, deletes, health,
    metadata_changes, pruning, repartitioning, retention, snapshot_tree, storage, timeline,
    writers,
};
use crate::diagnosis::analysis::Analysis;
use crate::diagnosis::report::TopicReport;

/// Writes the topic that is asked for. After an error, the report keeps what came before it.
pub(crate) fn write(analysis: &Analysis, report: &mut TopicReport) -> Result<()> {
    match analysis.request.topic {
        Topic::Health => health::write(analysis, report),
        Topic::Pruning => pruning::write(analysis, report),
        Topic::Clustering => clustering::write(analysis, report),
        Topic::Repartitioning => repartitioning::write(analysis, report),
        Topic::Compaction => compaction::write(analysis, report),
        Topic::Deletes => deletes::write(analysis, report),
        Topic::Retention => retention::write(analysis, report),
        Topic::Storage => storage::write(analysis, report),
        Topic::Comparison => comparison::write(analysis, report),
        Topic::Writers => writers::write(analysis, report),
        Topic::Columns => columns::write(analysis, report),
        Topic::Timeline => timeline::write(analysis, report),
        Topic::Activity => activity::write(analysis, report),
        Topic::MetadataLog => metadata_changes::write_log(analysis, report),
        Topic::SnapshotTree => snapshot_tree::write(analysis, report),
        Topic::Audit => audit::write(analysis, report),
    }
}
