//! One module for each view, or for a section of one.

mod audit;
pub(crate) mod caption;
mod causes;
mod clustering;
mod compaction;
mod comparison;
mod deletes;
mod drop_partitions;
mod health;
mod pruning;
mod retention;
mod storage;
pub mod write_mode;
mod writers;

use icesonde_core::Result;
use icesonde_protocol::diagnosis::Topic;

pub(super) use self::comparison::compared_snapshots;
use super::analysis::Analysis;
use super::report::TopicReport;

pub(super) fn write(analysis: &Analysis, report: &mut TopicReport) -> Result<()> {
    match analysis.request.topic {
        Topic::Health => health::write(analysis, report),
        Topic::Pruning => pruning::write(analysis, report),
        Topic::Clustering => clustering::write(analysis, report),
        Topic::Compaction => compaction::write(analysis, report),
        Topic::Deletes => deletes::write(analysis, report),
        Topic::Retention => retention::write(analysis, report),
        Topic::Storage => storage::write(analysis, report),
        Topic::Comparison => comparison::write(analysis, report),
        Topic::Writers => writers::write(analysis, report),
        Topic::Audit => audit::write(analysis, report),
    }
}
