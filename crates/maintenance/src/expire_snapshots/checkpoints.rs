//! The snapshots that streaming jobs need when they restart.
//!
//! A job records each checkpoint in a snapshot's summary, and on a restart follows parents from its
//! branch's head to find the last one. If that snapshot or any later one has expired, the job
//! commits the same rows again.

use std::collections::HashMap;

use icesonde_core::SnapshotId;
use icesonde_spec::metadata::TableMetadata;
use icesonde_spec::snapshot::{RefType, Snapshot};

use crate::writers::{FLINK_CHECKPOINT, FLINK_END_OF_INPUT, KAFKA_COMMIT, SPARK_EPOCH};

const KAFKA_OFFSETS_PREFIX: &str = "kafka.connect.offsets.";

/// A job's last checkpoint on one branch.
#[derive(Clone)]
pub(super) struct Checkpoint<'a> {
    /// A phrase that names the job, such as `the Flink job 1f3a`.
    pub job: String,
    /// The snapshots from the branch's head back to the one that records the checkpoint.
    pub snapshots: Vec<&'a Snapshot>,
}

impl Checkpoint<'_> {
    fn snapshot_id(&self) -> Option<SnapshotId> {
        Some(self.snapshots.last()?.snapshot_id)
    }
}

#[derive(PartialEq, Eq, Hash)]
struct StreamingJob<'a> {
    name: String,
    /// A Flink job has a new id after each restart, but its sink keeps this one.
    operator_id: Option<&'a str>,
}

/// A job's first and last commits on a branch, each as its distance from the head.
struct CommitSpan {
    newest: usize,
    oldest: usize,
}

/// Returns each job's last checkpoint on every branch. A job that has ended, or that a later run of
/// the same sink has replaced, needs none.
pub(super) fn last_checkpoints(metadata: &TableMetadata) -> Vec<Checkpoint<'_>> {
    let mut checkpoints = Vec::new();
    for snapshot_ref in metadata.refs.values() {
        if snapshot_ref.ref_type == RefType::Branch {
            let ancestry: Vec<_> = metadata.ancestry(snapshot_ref.snapshot_id).collect();
            checkpoints.extend(checkpoints_on_branch(&ancestry));
        }
    }

    checkpoints
        .iter()
        .filter(|checkpoint| !is_inherited(metadata, checkpoint, &checkpoints))
        .cloned()
        .collect()
}

/// Tells whether a branch only inherited this checkpoint from where it was forked, while the job
/// has gone on in another.
fn is_inherited(metadata: &TableMetadata, checkpoint: &Checkpoint, all: &[Checkpoint]) -> bool {
    let snapshot_id = checkpoint.snapshot_id();
    let is_descendant = |other_id: SnapshotId| {
        let mut ancestors = metadata.ancestry(other_id).skip(1);
        ancestors.any(|ancestor| Some(ancestor.snapshot_id) == snapshot_id)
    };
    all.iter()
        .filter(|other| other.job == checkpoint.job)
        .filter_map(Checkpoint::snapshot_id)
        .any(is_descendant)
}

/// Returns the checkpoints that are needed on the branch with this ancestry, whose head is first.
fn checkpoints_on_branch<'a>(ancestry: &[&'a Snapshot]) -> Vec<Checkpoint<'a>> {
    let mut spans = HashMap::<StreamingJob, CommitSpan>::new();
    for (distance, snapshot) in ancestry.iter().enumerate() {
        if let Some(job) = streaming_job(snapshot) {
            let span = spans.entry(job).or_insert(CommitSpan {
                newest: distance,
                oldest: distance,
            });
            span.oldest = distance;
        }
    }

    let is_replaced = |job: &StreamingJob, span: &CommitSpan| {
        job.operator_id.is_some()
            && spans.iter().any(|(other_job, other_span)| {
                other_job.operator_id == job.operator_id && other_span.oldest < span.newest
            })
    };
    let has_ended = |span: &CommitSpan| {
        let checkpoint_id = ancestry[span.newest].summary.get(FLINK_CHECKPOINT);
        checkpoint_id.is_some_and(|id| id.parse() == Ok(FLINK_END_OF_INPUT))
    };
    spans
        .iter()
        .filter(|(job, span)| !is_replaced(job, span) && !has_ended(span))
        .map(|(job, span)| Checkpoint {
            job: job.name.clone(),
            snapshots: ancestry[..=span.newest].to_vec(),
        })
        .collect()
}

/// Returns the job that committed the snapshot, or `None` if no streaming job did.
fn streaming_job(snapshot: &Snapshot) -> Option<StreamingJob<'_>> {
    let summary = &snapshot.summary;
    if summary.get(FLINK_CHECKPOINT).is_some() {
        let job_id = summary.get("flink.job-id").unwrap_or("with no id");
        Some(StreamingJob {
            name: format!("the Flink job {job_id}"),
            operator_id: summary.get("flink.operator-id"),
        })
    } else if summary.get(SPARK_EPOCH).is_some() {
        let query_id = summary
            .get("spark.sql.streaming.queryId")
            .unwrap_or("with no id");
        Some(StreamingJob {
            name: format!("the Spark query {query_id}"),
            operator_id: None,
        })
    } else if summary.get(KAFKA_COMMIT).is_some() {
        let group = summary
            .to_map()
            .into_keys()
            .find_map(|key| key.strip_prefix(KAFKA_OFFSETS_PREFIX))
            .unwrap_or("with no name");
        Some(StreamingJob {
            name: format!("the Kafka Connect sink {group}"),
            operator_id: None,
        })
    } else {
        None
    }
}
