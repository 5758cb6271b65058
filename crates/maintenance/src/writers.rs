//! Commits grouped by the job, application or query that made them.

use icesonde_core::commits::usual_gap;
use icesonde_spec::metadata::TableMetadata;
use icesonde_spec::snapshot::Snapshot;
use icesonde_table::history::writer;
use indexmap::IndexMap;

/// A stream has stalled after this many of its usual gaps, and at least this long, once it has this many commits.
pub const STALL_GAPS: i64 = 5;
pub const STALL_LEAST_MS: i64 = 30_000;
pub const STREAM_LEAST_COMMITS: usize = 5;

const WRITER_ID_KEYS: [(&str, &str); 5] = [
    ("flink.job-id", "job"),
    ("spark.app.id", "application"),
    ("trino_query_id", "query"),
    ("presto_query_id", "query"),
    ("app-id", "application"),
];
const FLINK_CHECKPOINT: &str = "flink.max-committed-checkpoint-id";
/// Each marks a streaming writer, and the first two number its commits.
const STREAM_KEYS: [&str; 3] = [
    FLINK_CHECKPOINT,
    "spark.sql.streaming.epochId",
    "kafka.connect.commit-id",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WriterState {
    Batch,
    /// Too few commits to know its pace.
    Starting,
    Running,
    Stalled,
    /// Another stream of its engine began after its last commit, as after a restart.
    Replaced,
    /// Flink has seen the end of its input.
    Ended,
}

pub struct WriterActivity {
    pub engine: Option<String>,
    /// Such as `job 1f3a…`.
    pub id: Option<String>,
    /// Oldest first, and never empty.
    pub times: Vec<i64>,
    pub last: icesonde_core::SnapshotId,
    pub checkpoints: Option<(i64, i64)>,
    pub rows_added: Option<u64>,
    pub state: WriterState,
}

impl WriterState {
    pub fn name(self) -> &'static str {
        [
            "batch",
            "too few commits to tell",
            "running",
            "stalled",
            "replaced",
            "ended",
        ][self as usize]
    }
}

impl WriterActivity {
    pub fn last_ms(&self) -> i64 {
        self.times.last().copied().unwrap_or_default()
    }

    pub fn longest_gap(&self) -> Option<i64> {
        self.times
            .windows(2)
            .map(|pair| pair[1].saturating_sub(pair[0]))
            .max()
    }
}

/// The one that committed last comes first.
pub fn writers(metadata: &TableMetadata, now_ms: i64) -> Vec<WriterActivity> {
    let mut groups = IndexMap::<_, Vec<&Snapshot>>::new();
    for snapshot in metadata.snapshots() {
        let id = WRITER_ID_KEYS
            .iter()
            .find_map(|(key, kind)| Some(format!("{kind} {}", snapshot.summary.get(key)?)));
        groups
            .entry((writer(snapshot), id))
            .or_default()
            .push(snapshot);
    }
    let mut all = Vec::from_iter(
        groups
            .into_iter()
            .filter_map(|((engine, id), mut commits)| {
                commits.sort_by_key(|one| one.timestamp_ms);
                let (times, last) = (
                    Vec::from_iter(commits.iter().map(|one| one.timestamp_ms)),
                    *commits.last()?,
                );
                let number = |one: &&Snapshot| {
                    STREAM_KEYS
                        .iter()
                        .find_map(|key| one.summary.get(key)?.parse::<i64>().ok())
                };
                let numbers = commits
                    .iter()
                    .filter_map(number)
                    .filter(|number| *number != i64::MAX);
                let patience = usual_gap(&times)
                    .unwrap_or(0)
                    .saturating_mul(STALL_GAPS)
                    .max(STALL_LEAST_MS);
                let state = match number(&last) {
                    _ if !commits.iter().any(|one| {
                        STREAM_KEYS.iter().any(|key| one.summary.get(key).is_some())
                    }) =>
                    {
                        WriterState::Batch
                    }
                    Some(i64::MAX) => WriterState::Ended,
                    _ if commits.len() < STREAM_LEAST_COMMITS => WriterState::Starting,
                    _ if now_ms.saturating_sub(last.timestamp_ms) > patience => {
                        WriterState::Stalled
                    }
                    _ => WriterState::Running,
                };
                let rows_added = commits
                    .iter()
                    .filter_map(|one| one.summary_count("added-records"))
                    .reduce(u64::saturating_add);
                let checkpoints = numbers.clone().min().zip(numbers.max());
                Some(WriterActivity {
                    engine,
                    id,
                    times,
                    last: last.snapshot_id,
                    checkpoints,
                    rows_added,
                    state,
                })
            }),
    );
    let family = |one: &WriterActivity| {
        one.engine
            .as_deref()
            .and_then(|name| name.split(' ').next())
            .map(str::to_owned)
    };
    let mut latest_start = IndexMap::<_, i64>::new();
    for stream in all.iter().filter(|one| one.state != WriterState::Batch) {
        let start = latest_start.entry(family(stream)).or_insert(i64::MIN);
        *start = stream.times[0].max(*start);
    }
    for one in all
        .iter_mut()
        .filter(|one| matches!(one.state, WriterState::Stalled | WriterState::Starting))
    {
        if latest_start
            .get(&family(one))
            .is_some_and(|start| *start > one.last_ms())
        {
            one.state = WriterState::Replaced;
        }
    }
    all.sort_by_key(|one| std::cmp::Reverse(one.last_ms()));
    all
}
