//! The planner of Iceberg's `rewrite_data_files`.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use icesonde_core::amount::{Amount, share};
use icesonde_core::{Cause, Problem, Result};

use crate::context::SnapshotContext;
use crate::data_file::LiveDataFile;

pub const TARGET: &str = "target-file-size-bytes";
pub const MIN_SIZE: &str = "min-file-size-bytes";
pub const MAX_SIZE: &str = "max-file-size-bytes";
pub const MIN_INPUT_FILES: &str = "min-input-files";
pub const DELETE_FILES: &str = "delete-file-threshold";
pub const DELETE_RATIO: &str = "delete-ratio-threshold";
pub const MAX_GROUP_SIZE: &str = "max-file-group-size-bytes";
pub const REWRITE_ALL: &str = "rewrite-all";
const MAX_OUTPUTS: u64 = 20_000_000;

#[derive(Clone, Copy, PartialEq)]
pub struct BinPackPlanner {
    pub target: u64,
    pub min_size: u64,
    pub max_size: u64,
    pub min_input_files: u64,
    pub delete_files: u64,
    pub delete_ratio: f64,
    pub max_group_size: u64,
    pub rewrites_all: bool,
}

/// The options of `rewrite_data_files`, as far as they are given. [`BinPackPlanner`] has the same with their defaults.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct BinPackOptions {
    pub target: Option<u64>,
    pub min_size: Option<u64>,
    pub max_size: Option<u64>,
    pub min_input_files: Option<u64>,
    pub delete_files: Option<u64>,
    pub delete_ratio: Option<f64>,
    pub max_group_size: Option<u64>,
    pub rewrites_all: bool,
}

/// Why a file is a candidate.
#[derive(Clone, Copy, PartialEq)]
pub enum RewriteReason {
    DeleteFiles,
    DeleteRatio,
    Small,
    Large,
    /// Under `rewrite-all`.
    None,
}

#[derive(Default)]
pub struct FileGroup {
    pub files: Vec<(LiveDataFile, RewriteReason)>,
    pub amount: Amount,
    pub partitions: BTreeSet<u32>,
    /// Whether its files are of older specs, so that the partitions that they go to are unknown.
    pub is_respecified: bool,
    /// 0 if it is skipped.
    pub outputs: u64,
}

/// What the groups of one partition add up to.
#[derive(Default)]
pub struct PartitionGain {
    /// None for the partitions that share groups.
    pub partition: Option<u32>,
    pub amount: Amount,
    pub outputs: u64,
}

#[derive(Default)]
pub struct BinPackPlan {
    pub groups: Vec<FileGroup>,
    pub well_sized: Vec<LiveDataFile>,
}

impl BinPackPlanner {
    pub fn with_target(target: u64) -> Self {
        Self {
            target,
            min_size: (target as f64 * 0.75) as u64,
            max_size: (target as f64 * 1.8) as u64,
            min_input_files: 5,
            delete_files: i32::MAX as u64,
            delete_ratio: 0.3,
            max_group_size: 100 << 30,
            rewrites_all: false,
        }
    }

    /// Fills in what the options leave out, and refuses those that contradict each other.
    pub fn of(options: BinPackOptions, table_target: u64) -> Result<Self> {
        let usual = Self::with_target(options.target.unwrap_or(table_target));
        let planner = Self {
            min_size: options.min_size.unwrap_or(usual.min_size),
            max_size: options.max_size.unwrap_or(usual.max_size),
            min_input_files: options.min_input_files.unwrap_or(usual.min_input_files),
            delete_files: options.delete_files.unwrap_or(usual.delete_files),
            delete_ratio: options.delete_ratio.unwrap_or(usual.delete_ratio),
            max_group_size: options.max_group_size.unwrap_or(usual.max_group_size),
            rewrites_all: options.rewrites_all,
            ..usual
        };
        let rule = match planner {
            Self { target: 0, .. } => format!("{TARGET} must be above 0"),
            Self {
                target,
                min_size,
                max_size,
                ..
            } if !(min_size < target && target < max_size) => {
                format!("{TARGET} must lie between {MIN_SIZE} and {MAX_SIZE}")
            }
            Self {
                max_group_size: 0, ..
            } => format!("{MAX_GROUP_SIZE} must be above 0"),
            _ => return Ok(planner),
        };
        Err(Problem::new(Cause::BadInput, rule))
    }

    /// Those of its options that are not Iceberg's defaults for its target.
    pub fn unusual(&self) -> Vec<(&'static str, String)> {
        let all = |one: &Self| {
            [
                (MIN_SIZE, one.min_size.to_string()),
                (MAX_SIZE, one.max_size.to_string()),
                (MIN_INPUT_FILES, one.min_input_files.to_string()),
                (DELETE_FILES, one.delete_files.to_string()),
                (DELETE_RATIO, one.delete_ratio.to_string()),
                (MAX_GROUP_SIZE, one.max_group_size.to_string()),
                (REWRITE_ALL, one.rewrites_all.to_string()),
            ]
        };
        let usual = all(&Self::with_target(self.target));
        all(self)
            .into_iter()
            .filter(|option| !usual.contains(option))
            .collect()
    }

    pub fn plan<'a>(
        &self,
        context: &SnapshotContext,
        partitions: impl Iterator<Item = (u32, &'a [LiveDataFile])>,
    ) -> Result<BinPackPlan> {
        self.plan_keeping_specs(context, partitions, &[])
    }

    /// The rows of `kept_specs` stay in their partitions, where Iceberg's planner would move them to the current spec.
    pub(crate) fn plan_keeping_specs<'a>(
        &self,
        context: &SnapshotContext,
        partitions: impl Iterator<Item = (u32, &'a [LiveDataFile])>,
        kept_specs: &[i32],
    ) -> Result<BinPackPlan> {
        let (mut plan, mut shared) = (BinPackPlan::default(), Vec::new());
        let default_spec = context.table.metadata.default_spec_id;
        let is_partitioned = !context.live.partitions.fields(default_spec).is_empty();
        for (id, files) in partitions {
            let spec_id = context.live.partitions.get(id).spec_id;
            match (spec_id == default_spec && is_partitioned) || kept_specs.contains(&spec_id) {
                true => self.pack(context, files, false, &mut plan)?,
                false => shared.extend(files),
            }
        }
        shared.sort_unstable_by_key(|file: &LiveDataFile| (file.place.manifest, file.place.entry));
        self.pack(context, &shared, is_partitioned, &mut plan)?;
        if plan
            .groups
            .iter()
            .fold(0, |sum, group| group.outputs.saturating_add(sum))
            > MAX_OUTPUTS
        {
            let detail = format!(
                "that would write more than {} million files",
                MAX_OUTPUTS / 1_000_000
            );
            return Err(
                Problem::new(Cause::TooLarge, detail).remedy("Choose a larger target size.")
            );
        }
        Ok(plan)
    }

    fn pack(
        &self,
        context: &SnapshotContext,
        files: &[LiveDataFile],
        is_respecified: bool,
        plan: &mut BinPackPlan,
    ) -> Result<()> {
        let (burdens, mut groups) = (context.burdens()?, Vec::<FileGroup>::new());
        for file in files {
            let applying = burdens.applying(file.place)?;
            let deleted = burdens
                .of([applying.own.clone()])
                .position_rows
                .min(file.rows);
            let fault = match file.size {
                _ if burdens.of(applying.runs()).files() >= self.delete_files => {
                    RewriteReason::DeleteFiles
                }
                _ if deleted > 0 && share(deleted, file.rows) >= self.delete_ratio => {
                    RewriteReason::DeleteRatio
                }
                size if size < self.min_size => RewriteReason::Small,
                size if size > self.max_size => RewriteReason::Large,
                _ if self.rewrites_all => RewriteReason::None,
                _ => {
                    plan.well_sized.push(*file);
                    continue;
                }
            };
            if groups.last().is_none_or(|last| {
                last.amount.bytes.saturating_add(file.size) > self.max_group_size
            }) {
                groups.push(FileGroup {
                    is_respecified,
                    ..FileGroup::default()
                });
            }
            if let Some(group) = groups.last_mut() {
                let partition = context.live.partition(file.place);
                group.files.push((*file, fault));
                group.amount.add(file.size);
                if group.partitions.last() != Some(&partition) {
                    group.partitions.insert(partition);
                }
            }
        }
        for group in groups
            .iter_mut()
            .filter(|group| self.is_worth_rewriting(group))
        {
            group.outputs = self.outputs(group.amount.bytes).max(if is_respecified {
                group.partitions.len() as u64
            } else {
                1
            });
        }
        plan.groups.append(&mut groups);
        Ok(())
    }

    fn is_worth_rewriting(&self, group: &FileGroup) -> bool {
        let Amount { files, bytes } = group.amount;
        self.rewrites_all
            || (files > 1 && (files >= self.min_input_files || bytes > self.target))
            || bytes > self.max_size
            || group.files.iter().any(|(_, fault)| {
                matches!(
                    fault,
                    RewriteReason::DeleteFiles | RewriteReason::DeleteRatio
                )
            })
    }

    /// How many files a group of this size becomes.
    pub(crate) fn outputs(&self, bytes: u64) -> u64 {
        let (whole, target) = (bytes / self.target, self.target as f64);
        let roll_size = target + (self.max_size as f64 - target) / 2.0;
        let is_spread = whole > 0
            && bytes % self.target <= self.min_size
            && ((bytes / whole) as f64) < roll_size.min(1.1 * target);
        if is_spread {
            whole
        } else {
            bytes.div_ceil(self.target).max(1)
        }
    }

    /// Writers fill each file to the target, and leave the rest to the last.
    pub fn output_sizes(&self, group: &FileGroup) -> impl Iterator<Item = u64> + use<> {
        let (bytes, outputs) = (group.amount.bytes, group.outputs);
        let each =
            bytes
                .div_ceil(outputs.max(1))
                .max(if group.is_respecified { 0 } else { self.target });
        (0..outputs).map(move |before| bytes.saturating_sub(before.saturating_mul(each)).min(each))
    }
}

impl BinPackPlan {
    pub fn rewritten(&self) -> impl Iterator<Item = &FileGroup> + Clone {
        self.groups.iter().filter(|group| group.outputs > 0)
    }
}

impl PartitionGain {
    /// Those that save the most files come first.
    pub fn of(context: &SnapshotContext, groups: &[&FileGroup]) -> Vec<Self> {
        let sharing = groups
            .iter()
            .filter(|group| group.partitions.len() > 1)
            .flat_map(|group| &group.partitions);
        let (sharing, mut all) = (BTreeSet::from_iter(sharing), BTreeMap::<_, Self>::new());
        for group in groups {
            let partition = group
                .partitions
                .first()
                .filter(|id| !sharing.contains(id))
                .copied();
            let sum = all.entry(partition).or_default();
            let amount = [sum.amount, group.amount].into_iter().sum();
            *sum = Self {
                partition,
                amount,
                outputs: sum.outputs + group.outputs,
            };
        }
        let mut all = Vec::from_iter(all.into_values());
        all.sort_by_key(|gain| {
            (
                Reverse(gain.saved()),
                gain.partition.map(|id| context.live.partitions.get(id)),
            )
        });
        all
    }

    pub fn saved(&self) -> u64 {
        self.amount.files.saturating_sub(self.outputs)
    }
}
