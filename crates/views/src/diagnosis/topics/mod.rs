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

pub(super) use self::comparison::ends;
use super::analysis::Analysis;
use super::report::TopicReport;

pub(super) fn write(case: &Analysis, report: &mut TopicReport) -> Result<()> {
    match case.inquiry.topic {
        Topic::Health => health::write(case, report),
        Topic::Pruning => pruning::write(case, report),
        Topic::Clustering => clustering::write(case, report),
        Topic::Compaction => compaction::write(case, report),
        Topic::Deletes => deletes::write(case, report),
        Topic::Retention => retention::write(case, report),
        Topic::Storage => storage::write(case, report),
        Topic::Comparison => comparison::write(case, report),
        Topic::Writers => writers::write(case, report),
        Topic::Audit => audit::write(case, report),
    }
}
