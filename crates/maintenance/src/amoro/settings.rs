//! A table's `self-optimizing.*` properties, and the classes of files that follow from them.

use icesonde_core::Result;
use icesonde_core::commits::Operation;
use icesonde_table::history::operation;
use icesonde_table::properties::{invalid_property, property};
use icesonde_table::table::Table;

use crate::context::SnapshotContext;
use crate::data_file::LiveDataFile;
use crate::delete_costs::DeleteCost;

const PREFIX: &str = "self-optimizing.";

/// A table's settings for Amoro, with Amoro's defaults filled in.
#[derive(Clone)]
pub struct AmoroSettings {
    /// Whether self-optimizing is on.
    pub is_enabled: bool,
    /// The size in bytes that a new file should have.
    pub target_size: u64,
    /// A file of at most this many bytes is a fragment.
    pub max_fragment_size: u64,
    /// A larger file than a fragment is undersized up to this many bytes, and a segment above.
    pub min_segment_size: u64,
    /// This many fragments and equality delete files together trigger minor optimizing.
    pub(super) minor_file_count: u64,
    /// A file is rewritten once its position deletes pass this share of its rows.
    pub(super) duplicate_ratio: f64,
    /// The time of the last `replace` commit, if there is one. Amoro keeps its own times, so this
    /// stands in for its last run of either kind.
    pub last_run_ms: Option<i64>,
    /// Whether the interval of minor optimizing has passed since the last run.
    pub(super) is_minor_due: bool,
    /// Whether the interval of full optimizing is set, and has passed since the last run.
    pub(super) is_full_due: bool,
    /// Whether full optimizing also rewrites the segments that have no deletes.
    pub(super) full_rewrites_all: bool,
    /// Whether the table sets `evaluation.fallback-interval`, a gate that is not modelled.
    pub has_size_gate: bool,
}

/// Amoro's class of a data file, by its size.
#[derive(Clone, Copy, PartialEq)]
pub enum AmoroFileClass {
    /// It is small enough for minor optimizing to merge.
    Fragment,
    /// It is larger than a fragment, but well under the target size.
    Undersized,
    /// It is near the target size, or above it.
    Segment,
}

impl AmoroFileClass {
    /// Returns Amoro's word for the class, in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Fragment => "fragment",
            Self::Undersized => "undersized",
            Self::Segment => "segment",
        }
    }
}

impl AmoroSettings {
    /// Reads the table's properties. One with an invalid value is an error.
    pub fn from_properties(context: &SnapshotContext) -> Result<Self> {
        let table = context.table;
        let last_run_ms = last_replace_ms(context);
        let elapsed_ms = context.now_ms().saturating_sub(last_run_ms.unwrap_or(0)) as f64;
        // A negative interval turns its trigger off.
        let is_due = |name: &str, default_ms: f64| -> Result<bool> {
            let interval_ms = number(table, name, default_ms, f64::MIN)?;
            Ok(interval_ms >= 0.0 && elapsed_ms > interval_ms)
        };

        let target = number(table, "target-size", 134_217_728.0, 1.0)?;
        Ok(Self {
            is_enabled: is_on(table, "enabled")?,
            target_size: target as u64,
            max_fragment_size: (target / number(table, "fragment-ratio", 8.0, 1.0)?) as u64,
            min_segment_size: (target * number(table, "min-target-size-ratio", 0.75, 0.0)?) as u64,
            minor_file_count: number(table, "minor.trigger.file-count", 12.0, 0.0)? as u64,
            duplicate_ratio: number(table, "major.trigger.duplicate-ratio", 0.1, 0.0)?,
            last_run_ms,
            is_minor_due: is_due("minor.trigger.interval", 3_600_000.0)?,
            is_full_due: is_due("full.trigger.interval", -1.0)?,
            full_rewrites_all: is_on(table, "full.rewrite-all-files")?,
            has_size_gate: number(table, "evaluation.fallback-interval", -1.0, f64::MIN)? >= 0.0,
        })
    }

    /// Replaces the target size, unless the new one is `None` or 0. The classes keep their shares
    /// of it.
    pub(crate) fn with_target(self, target: Option<u64>) -> Self {
        let Some(target) = target.filter(|target| *target > 0) else {
            return self;
        };
        let scaled = |size: u64| (size as f64 / self.target_size as f64 * target as f64) as u64;
        Self {
            target_size: target,
            max_fragment_size: scaled(self.max_fragment_size),
            min_segment_size: scaled(self.min_segment_size),
            ..self
        }
    }

    /// Returns the class of a data file of this many bytes.
    pub fn classify(&self, size: u64) -> AmoroFileClass {
        if size <= self.max_fragment_size {
            AmoroFileClass::Fragment
        } else if size <= self.min_segment_size {
            AmoroFileClass::Undersized
        } else {
            AmoroFileClass::Segment
        }
    }

    /// Tells whether a file's position deletes are enough for major optimizing to rewrite it.
    pub(crate) fn passes_duplicate_ratio(&self, file: &LiveDataFile, cost: DeleteCost) -> bool {
        cost.position_rows as f64 > file.rows as f64 * self.duplicate_ratio
    }
}

/// Reads a numeric setting, which must be finite and at least `min`.
fn number(table: &Table, name: &str, default: f64, min: f64) -> Result<f64> {
    let key = format!("{PREFIX}{name}");
    let value: f64 = property(table, &key)?.unwrap_or(default);
    if value >= min && value.is_finite() {
        Ok(value)
    } else {
        Err(invalid_property(table, &key))
    }
}

/// Reads a switch that is on by default.
fn is_on(table: &Table, name: &str) -> Result<bool> {
    Ok(property(table, &format!("{PREFIX}{name}"))?.unwrap_or(true))
}

fn last_replace_ms(context: &SnapshotContext) -> Option<i64> {
    let mut ancestry = context
        .table
        .metadata
        .ancestry(context.snapshot()?.snapshot_id);
    let last_replace = ancestry.find(|snapshot| operation(snapshot) == Operation::Replace)?;
    Some(last_replace.timestamp_ms)
}
