//! Commits grouped by the writer that made them.
//!
//! A stream is one job or application. A batch writer gets a new id for each query or run, so those
//! of one engine, and of one user or application name if that is recorded, are one writer.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::ops::RangeInclusive;

use icesonde_core::SnapshotId;
use icesonde_core::commits::median_gap_ms;
use icesonde_core::units::count;
use icesonde_spec::metadata::TableMetadata;
use icesonde_spec::snapshot::Snapshot;
use icesonde_table::history::engine_name;
use indexmap::{IndexMap, IndexSet};

/// A stream has stalled once it has been silent for more than this many of its usual gaps.
pub const STALL_GAPS: i64 = 5;
/// No stream has stalled until it has been silent for more than this many milliseconds.
pub const MIN_STALL_MS: i64 = 30_000;
/// A stream's pace is judged only once it has made this many commits.
pub const MIN_STREAM_COMMITS: usize = 5;

/// The summary keys that identify one run, each with the singular and the plural of its noun.
const RUN_ID_KEYS: [(&str, [&str; 2]); 5] = [
    ("flink.job-id", ["job", "jobs"]),
    ("spark.app.id", ["application", "applications"]),
    ("trino_query_id", ["query", "queries"]),
    ("presto_query_id", ["query", "queries"]),
    ("app-id", ["application", "applications"]),
];
/// The summary keys that stay the same from run to run, each with the word that goes before it.
const OWNER_KEYS: [(&str, &str); 2] = [("trino_user", "user"), ("app-name", "named")];

/// The summary key under which Flink records the number of its last committed checkpoint.
pub(crate) const FLINK_CHECKPOINT: &str = "flink.max-committed-checkpoint-id";
/// The checkpoint number by which Flink marks the end of its input.
pub(crate) const FLINK_END_OF_INPUT: i64 = i64::MAX;
/// The summary key under which a Spark streaming query numbers its commits.
pub(crate) const SPARK_EPOCH: &str = "spark.sql.streaming.epochId";
/// The summary key that marks a commit of a Kafka Connect sink.
pub(crate) const KAFKA_COMMIT: &str = "kafka.connect.commit-id";
/// Each of these marks a streaming writer, and the first two number its commits.
const STREAM_KEYS: [&str; 3] = [FLINK_CHECKPOINT, SPARK_EPOCH, KAFKA_COMMIT];

/// What a writer's commits say about whether it still runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WriterState {
    /// None of its commits is marked as a stream's.
    Batch,
    /// It is a stream with too few commits to know its pace.
    Starting,
    /// It is a stream that has committed as lately as its pace suggests.
    Running,
    /// It is a stream that has been silent for much longer than is usual for it.
    Stalled,
    /// Another stream of its engine began after its last commit, as after a restart.
    Replaced,
    /// Flink has seen the end of its input.
    Ended,
}

/// The commits of one writer, as far as the table still has their snapshots.
pub struct WriterActivity {
    /// The engine's name, or `None` if the summaries do not tell it.
    pub engine: Option<String>,
    /// The id of its one run after its noun, such as `job 1f3a…`, or else the number of its runs,
    /// such as `13 queries`. It is `None` if the summaries have no id.
    pub id: Option<String>,
    /// The times of its commits in milliseconds since the epoch, oldest first. It is never empty.
    pub commit_times_ms: Vec<i64>,
    /// The snapshot of its latest commit.
    pub last_snapshot_id: SnapshotId,
    /// Its lowest and its highest checkpoint number, or `None` if it numbers no commit.
    pub checkpoints: Option<RangeInclusive<i64>>,
    /// The sum of its commits' `added-records`, or `None` if none of them has that count.
    pub rows_added: Option<u64>,
    /// Whether it is a stream, and if so, whether it still runs.
    pub state: WriterState,
}

impl WriterState {
    /// Returns the words by which the state is shown.
    pub fn name(self) -> &'static str {
        match self {
            Self::Batch => "batch",
            Self::Starting => "too few commits to tell",
            Self::Running => "running",
            Self::Stalled => "stalled",
            Self::Replaced => "replaced by a newer job",
            Self::Ended => "ended",
        }
    }
}

impl WriterActivity {
    /// Sums up one writer's commits, or returns `None` if there are none.
    fn from_commits(
        engine: Option<String>,
        mut commits: Vec<&Snapshot>,
        now_ms: i64,
    ) -> Option<Self> {
        commits.sort_by_key(|commit| commit.timestamp_ms);
        let last = *commits.last()?;
        let times: Vec<_> = commits.iter().map(|commit| commit.timestamp_ms).collect();

        let max_silence_ms = median_gap_ms(&times)
            .unwrap_or(0)
            .saturating_mul(STALL_GAPS)
            .max(MIN_STALL_MS);
        let state = if !commits.iter().any(|commit| is_streamed(commit)) {
            WriterState::Batch
        } else if checkpoint_number(last) == Some(FLINK_END_OF_INPUT) {
            WriterState::Ended
        } else if commits.len() < MIN_STREAM_COMMITS {
            WriterState::Starting
        } else if now_ms.saturating_sub(last.timestamp_ms) > max_silence_ms {
            WriterState::Stalled
        } else {
            WriterState::Running
        };

        let numbers = commits
            .iter()
            .filter_map(|commit| checkpoint_number(commit))
            .filter(|number| *number != FLINK_END_OF_INPUT);
        let rows_added = commits
            .iter()
            .filter_map(|commit| commit.summary_count("added-records"))
            .reduce(u64::saturating_add);
        Some(Self {
            engine,
            id: describe_runs(&commits),
            commit_times_ms: times,
            last_snapshot_id: last.snapshot_id,
            checkpoints: numbers
                .clone()
                .min()
                .zip(numbers.max())
                .map(|(lowest, highest)| lowest..=highest),
            rows_added,
            state,
        })
    }

    /// Returns the time of its latest commit, in milliseconds since the epoch.
    pub fn last_commit_ms(&self) -> i64 {
        self.commit_times_ms.last().copied().unwrap_or_default()
    }

    /// Returns the most milliseconds between two commits in a row, or `None` for a single commit.
    pub fn longest_gap_ms(&self) -> Option<i64> {
        self.commit_times_ms
            .windows(2)
            .map(|pair| pair[1].saturating_sub(pair[0]))
            .max()
    }

    /// Returns the first word of the engine's name, which leaves out its version.
    fn engine_family(&self) -> Option<String> {
        let name = self.engine.as_deref()?;
        name.split(' ').next().map(str::to_owned)
    }
}

/// Groups the table's snapshots by writer. The writer that committed last comes first.
pub fn group_commits_by_writer(metadata: &TableMetadata, now_ms: i64) -> Vec<WriterActivity> {
    let mut commits_by_writer = IndexMap::<_, Vec<&Snapshot>>::new();
    let streamed = metadata
        .snapshots()
        .iter()
        .filter(|snapshot| is_streamed(snapshot));
    let streams: HashSet<_> = streamed.map(run_id).collect();
    for snapshot in metadata.snapshots() {
        let run = run_id(snapshot);
        let key = if streams.contains(&run) {
            WriterKey::Stream(run)
        } else {
            WriterKey::Batch(owner(snapshot))
        };
        let key = (engine_name(snapshot), key);
        commits_by_writer.entry(key).or_default().push(snapshot);
    }

    let mut activities: Vec<_> = commits_by_writer
        .into_iter()
        .filter_map(|((engine, _), commits)| WriterActivity::from_commits(engine, commits, now_ms))
        .collect();
    mark_replaced_streams(&mut activities);
    activities.sort_by_key(|activity| Reverse(activity.last_commit_ms()));
    activities
}

/// Marks each stalled or starting stream after whose last commit its engine began another.
fn mark_replaced_streams(activities: &mut [WriterActivity]) {
    let mut latest_starts = IndexMap::<_, i64>::new();
    for activity in activities.iter() {
        if activity.state != WriterState::Batch {
            let start_ms = latest_starts
                .entry(activity.engine_family())
                .or_insert(i64::MIN);
            *start_ms = activity.commit_times_ms[0].max(*start_ms);
        }
    }

    for activity in activities {
        if matches!(activity.state, WriterState::Stalled | WriterState::Starting)
            && let Some(start_ms) = latest_starts.get(&activity.engine_family())
            && *start_ms > activity.last_commit_ms()
        {
            activity.state = WriterState::Replaced;
        }
    }
}

/// One job, application or query.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct RunId<'a> {
    nouns: [&'static str; 2],
    id: &'a str,
}

/// What the commits of one writer have in common, besides their engine.
#[derive(PartialEq, Eq, Hash)]
enum WriterKey<'a> {
    Stream(Option<RunId<'a>>),
    /// The user or the application's name, if the summaries have one.
    Batch(Option<String>),
}

fn run_id(snapshot: &Snapshot) -> Option<RunId<'_>> {
    RUN_ID_KEYS.iter().find_map(|(key, nouns)| {
        let id = snapshot.summary.get(key)?;
        Some(RunId { nouns: *nouns, id })
    })
}

fn owner(snapshot: &Snapshot) -> Option<String> {
    OWNER_KEYS
        .iter()
        .find_map(|(key, word)| Some(format!("{word} {}", snapshot.summary.get(key)?)))
}

/// Names the one run that made these commits, or counts the runs, and adds whose they are.
fn describe_runs(commits: &[&Snapshot]) -> Option<String> {
    let runs: IndexSet<_> = commits.iter().filter_map(|commit| run_id(commit)).collect();
    let RunId {
        nouns: [noun, plural],
        id,
    } = *runs.first()?;
    let text = match runs.len() {
        1 => format!("{noun} {id}"),
        several => format!("{} {plural}", count(several as u64)),
    };
    Some(match owner(commits.first()?) {
        Some(owner) => format!("{text}, {owner}"),
        None => text,
    })
}

fn is_streamed(snapshot: &Snapshot) -> bool {
    STREAM_KEYS
        .iter()
        .any(|key| snapshot.summary.get(key).is_some())
}

fn checkpoint_number(snapshot: &Snapshot) -> Option<i64> {
    STREAM_KEYS
        .iter()
        .find_map(|key| snapshot.summary.get(key)?.parse().ok())
}
