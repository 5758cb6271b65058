//! The snapshots that streaming jobs need when they restart.
//!
//! A job records each checkpoint in a snapshot's summary, and on a restart follows parents from its branch's head to
//! find the last one. If that snapshot or any later one has expired, the job commits the same rows again.

use std::collections::HashMap;

use icesonde_core::SnapshotId;
use icesonde_spec::metadata::TableMetadata;
use icesonde_spec::snapshot::{RefType, Snapshot};

const FLINK_CHECKPOINT: &str = "flink.max-committed-checkpoint-id";
const KAFKA_OFFSETS: &str = "kafka.connect.offsets.";

/// A job's last checkpoint on one branch.
#[derive(Clone)]
pub struct Checkpoint<'a> {
    pub job: String,
    /// From the branch's head to the checkpoint's own snapshot.
    pub snapshots: Vec<&'a Snapshot>,
}

impl Checkpoint<'_> {
    fn snapshot(&self) -> Option<SnapshotId> {
        Some(self.snapshots.last()?.snapshot_id)
    }
}

#[derive(PartialEq, Eq, Hash)]
struct StreamingJob<'a> {
    name: String,
    /// A Flink job has a new id after each restart, but its sink keeps this one.
    operator: Option<&'a str>,
}

fn job_of(snapshot: &Snapshot) -> Option<StreamingJob<'_>> {
    let summary = &snapshot.summary;
    if summary.get(FLINK_CHECKPOINT).is_some() {
        let name = format!(
            "the Flink job {}",
            summary.get("flink.job-id").unwrap_or("with no id")
        );
        return Some(StreamingJob {
            name,
            operator: summary.get("flink.operator-id"),
        });
    }
    if summary.get("spark.sql.streaming.epochId").is_some() {
        let name = format!(
            "the Spark query {}",
            summary
                .get("spark.sql.streaming.queryId")
                .unwrap_or("with no id")
        );
        return Some(StreamingJob {
            name,
            operator: None,
        });
    }
    summary.get("kafka.connect.commit-id")?;
    let group = summary
        .to_map()
        .into_keys()
        .find_map(|key| key.strip_prefix(KAFKA_OFFSETS))
        .unwrap_or("with no name");
    Some(StreamingJob {
        name: format!("the Kafka Connect sink {group}"),
        operator: None,
    })
}

/// Of every branch. A job that has ended, or that a later run of the same sink has replaced, needs none.
pub(crate) fn last_checkpoints(metadata: &TableMetadata) -> Vec<Checkpoint<'_>> {
    let branches = metadata
        .refs
        .values()
        .filter(|one| one.ref_type == RefType::Branch);
    let all = Vec::from_iter(
        branches
            .flat_map(|branch| on_branch(&Vec::from_iter(metadata.ancestry(branch.snapshot_id)))),
    );
    // A branch inherits a checkpoint from where it was forked, but the job has gone on elsewhere.
    let is_inherited = |one: &Checkpoint| {
        let mut later = all
            .iter()
            .filter(|other| other.job == one.job)
            .filter_map(Checkpoint::snapshot);
        let own = one.snapshot();
        later.any(|other| {
            metadata
                .ancestry(other)
                .skip(1)
                .any(|earlier| Some(earlier.snapshot_id) == own)
        })
    };
    all.iter()
        .filter(|one| !is_inherited(one))
        .cloned()
        .collect()
}

/// `line` starts at the head.
fn on_branch<'a>(line: &[&'a Snapshot]) -> Vec<Checkpoint<'a>> {
    // Each job's last commit and its first, by their places in the line.
    let mut spans = HashMap::<StreamingJob, [usize; 2]>::new();
    for (place, job) in line
        .iter()
        .enumerate()
        .filter_map(|(place, snapshot)| Some((place, job_of(snapshot)?)))
    {
        spans.entry(job).or_insert([place; 2])[1] = place;
    }
    let is_replaced = |job: &StreamingJob, last: usize| {
        job.operator.is_some()
            && spans
                .iter()
                .any(|(other, [_, first])| other.operator == job.operator && *first < last)
    };
    let has_ended = |last: usize| {
        line[last]
            .summary
            .get(FLINK_CHECKPOINT)
            .is_some_and(|id| id.parse() == Ok(i64::MAX))
    };
    let needed = spans
        .iter()
        .filter(|(job, [last, _])| !is_replaced(job, *last) && !has_ended(*last));
    needed
        .map(|(job, [last, _])| Checkpoint {
            job: job.name.clone(),
            snapshots: line[..=*last].to_vec(),
        })
        .collect()
}
