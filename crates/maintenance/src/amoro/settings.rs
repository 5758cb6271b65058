//! Amoro's settings, and the classes of files that follow from them.

use icesonde_core::Result;
use icesonde_core::commits::Operation;
use icesonde_table::history::operation;
use icesonde_table::properties::{property, unfit_property};

use crate::context::SnapshotContext;

const PREFIX: &str = "self-optimizing.";

#[derive(Clone)]
pub struct AmoroSettings {
    pub is_enabled: bool,
    pub target: u64,
    pub fragment_size: u64,
    pub least_segment_size: u64,
    pub minor_file_count: u64,
    pub duplicate_ratio: f64,
    /// Amoro keeps its own times. Here, the last run of either kind is taken to be the last `replace` commit.
    pub last_run_ms: Option<i64>,
    pub(super) is_minor_due: bool,
    pub is_full_due: bool,
    pub(super) full_rewrites_all: bool,
    /// Whether the table turns on a gate that is not modelled.
    pub has_size_gate: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum AmoroFileClass {
    Fragment,
    Undersized,
    Segment,
}

impl AmoroFileClass {
    pub fn name(self) -> &'static str {
        ["fragment", "undersized", "segment"][self as usize]
    }
}

impl AmoroSettings {
    pub fn of(context: &SnapshotContext) -> Result<Self> {
        let name = |own: &str| format!("{PREFIX}{own}");
        let number =
            |own: &str, default: f64, least: f64| match property(context.table, &name(own))?
                .unwrap_or(default)
            {
                value if value >= least && value.is_finite() => Ok(value),
                _ => Err(unfit_property(context.table, &name(own))),
            };
        let mut ancestors = context
            .snapshot()
            .into_iter()
            .flat_map(|own| context.table.metadata.ancestry(own.snapshot_id));
        let last_run_ms = ancestors
            .find(|one| operation(one) == Operation::Replace)
            .map(|one| one.timestamp_ms);
        let is_due = |own: &str, default: f64| {
            let interval = number(own, default, f64::MIN)?;
            Result::Ok(
                interval >= 0.0
                    && context.now_ms().saturating_sub(last_run_ms.unwrap_or(0)) as f64 > interval,
            )
        };
        let target = number("target-size", 134_217_728.0, 1.0)?;
        Ok(Self {
            is_enabled: property(context.table, &name("enabled"))?.unwrap_or(true),
            target: target as u64,
            fragment_size: (target / number("fragment-ratio", 8.0, 1.0)?) as u64,
            least_segment_size: (target * number("min-target-size-ratio", 0.75, 0.0)?) as u64,
            minor_file_count: number("minor.trigger.file-count", 12.0, 0.0)? as u64,
            duplicate_ratio: number("major.trigger.duplicate-ratio", 0.1, 0.0)?,
            last_run_ms,
            is_minor_due: is_due("minor.trigger.interval", 3_600_000.0)?,
            is_full_due: is_due("full.trigger.interval", -1.0)?,
            full_rewrites_all: property(context.table, &name("full.rewrite-all-files"))?
                .unwrap_or(true),
            has_size_gate: number("evaluation.fallback-interval", -1.0, f64::MIN)? >= 0.0,
        })
    }

    /// The classes keep their shares of it.
    pub(crate) fn with_target(self, target: Option<u64>) -> Self {
        let Some(target) = target.filter(|target| *target > 0) else {
            return self;
        };
        let scaled = |size: u64| (size as f64 / self.target as f64 * target as f64) as u64;
        Self {
            target,
            fragment_size: scaled(self.fragment_size),
            least_segment_size: scaled(self.least_segment_size),
            ..self
        }
    }

    pub fn class(&self, size: u64) -> AmoroFileClass {
        match size {
            _ if size <= self.fragment_size => AmoroFileClass::Fragment,
            _ if size <= self.least_segment_size => AmoroFileClass::Undersized,
            _ => AmoroFileClass::Segment,
        }
    }
}
