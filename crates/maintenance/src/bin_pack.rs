//! The planner of Iceberg's `rewrite_data_files`, which packs badly sized files into groups.

mod forecast;
mod plan;
mod spark_output;
mod spread;

use std::cell::LazyCell;

use icesonde_core::amount::{Amount, saturating_sum, share};
use icesonde_core::{Cause, Problem, Result};

pub use self::forecast::{Forecast, Promise};
pub use self::plan::{BinPackPlan, FileGroup, PartitionGain, RewriteCandidate, RewriteReason};
pub use self::spark_output::{ROWS_PER_SIZE_CHECK, SMALL_TARGET_SIZE};
pub use self::spread::Spread;
use crate::context::SnapshotContext;
use crate::data_file::LiveDataFile;
use crate::delete_costs::DeleteCosts;

/// The name of the option that sets the size of a new file.
pub const TARGET_SIZE: &str = "target-file-size-bytes";
/// The name of the option that sets the size under which a file is a candidate.
pub const MIN_SIZE: &str = "min-file-size-bytes";
/// The name of the option that sets the size over which a file is a candidate.
pub const MAX_SIZE: &str = "max-file-size-bytes";
/// The name of the option that sets how many files make a group worth rewriting.
pub const MIN_INPUT_FILES: &str = "min-input-files";
/// The name of the option that sets how many delete files make a data file a candidate.
pub const DELETE_FILE_THRESHOLD: &str = "delete-file-threshold";
/// The name of the option that sets what share of deleted rows makes a file a candidate.
pub const DELETE_RATIO_THRESHOLD: &str = "delete-ratio-threshold";
/// The name of the option that limits the size of a group.
pub const MAX_GROUP_SIZE: &str = "max-file-group-size-bytes";
/// The name of the option that has every file rewritten.
pub const REWRITE_ALL: &str = "rewrite-all";

const MAX_OUTPUT_FILES: u64 = 20_000_000;

/// The options of `rewrite_data_files`, with their defaults filled in.
#[derive(Clone, Copy, PartialEq)]
pub struct BinPackPlanner {
    /// The size in bytes that a new file should have.
    pub target_size: u64,
    /// A file of fewer bytes than this is a candidate.
    pub min_size: u64,
    /// A file of more bytes than this is a candidate.
    pub max_size: u64,
    /// A group of several files is rewritten if it has at least this many, whatever their size.
    pub min_input_files: u64,
    /// A data file to which at least this many delete files apply is rewritten.
    pub delete_file_threshold: u64,
    /// A data file is rewritten if deletes that name only it remove this share of its rows.
    pub delete_ratio_threshold: f64,
    /// The most bytes that a group of several files may have.
    pub max_group_size: u64,
    /// Whether every file is rewritten, whatever the other options say.
    pub rewrites_all: bool,
}

/// The options of `rewrite_data_files`, as far as they are given. `None` asks for the default.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct BinPackOptions {
    /// The size in bytes that a new file should have. The default is the table's.
    pub target_size: Option<u64>,
    /// A file of fewer bytes is a candidate. The default is 75% of the target.
    pub min_size: Option<u64>,
    /// A file of more bytes is a candidate. The default is 180% of the target.
    pub max_size: Option<u64>,
    /// This many files make a group worth rewriting. The default is 5.
    pub min_input_files: Option<u64>,
    /// This many delete files have a data file rewritten. By default, no number does.
    pub delete_file_threshold: Option<u64>,
    /// This share of deleted rows has a data file rewritten. The default is 0.3.
    pub delete_ratio_threshold: Option<f64>,
    /// The most bytes that a group of several files may have. The default is 100 GiB.
    pub max_group_size: Option<u64>,
    /// Whether every file is rewritten, whatever the other options say.
    pub rewrites_all: bool,
}

/// Whether a rewrite partitions its rows anew.
#[derive(Clone, Copy, PartialEq)]
enum Repartitioning {
    /// A group's rows all go to one partition.
    None,
    /// They are of older specs, and are spread over the partitions of the default one.
    ToDefaultSpec,
}

impl BinPackPlanner {
    /// Makes a planner with Iceberg's defaults for a target size in bytes.
    pub fn with_target(target: u64) -> Self {
        Self {
            target_size: target,
            min_size: (target as f64 * 0.75) as u64,
            max_size: (target as f64 * 1.8) as u64,
            min_input_files: 5,
            delete_file_threshold: i32::MAX as u64,
            delete_ratio_threshold: 0.3,
            max_group_size: 100 << 30,
            rewrites_all: false,
        }
    }

    /// Fills in what the options leave out, and refuses those that contradict each other.
    pub fn from_options(options: BinPackOptions, table_target: u64) -> Result<Self> {
        let defaults = Self::with_target(options.target_size.unwrap_or(table_target));
        let planner = Self {
            target_size: defaults.target_size,
            min_size: options.min_size.unwrap_or(defaults.min_size),
            max_size: options.max_size.unwrap_or(defaults.max_size),
            min_input_files: options.min_input_files.unwrap_or(defaults.min_input_files),
            delete_file_threshold: options
                .delete_file_threshold
                .unwrap_or(defaults.delete_file_threshold),
            delete_ratio_threshold: options
                .delete_ratio_threshold
                .unwrap_or(defaults.delete_ratio_threshold),
            max_group_size: options.max_group_size.unwrap_or(defaults.max_group_size),
            rewrites_all: options.rewrites_all,
        };

        let broken_rule = if planner.target_size == 0 {
            format!("{TARGET_SIZE} must be above 0")
        } else if planner.target_size <= planner.min_size || planner.target_size >= planner.max_size
        {
            format!("{TARGET_SIZE} must be between {MIN_SIZE} and {MAX_SIZE}")
        } else if planner.max_group_size == 0 {
            format!("{MAX_GROUP_SIZE} must be above 0")
        } else {
            return Ok(planner);
        };
        Err(Problem::new(Cause::BadInput, broken_rule))
    }

    /// Returns the name and the value of each option that is not Iceberg's default for the target.
    pub fn non_default_options(&self) -> Vec<(&'static str, String)> {
        let options = |planner: &Self| {
            [
                (MIN_SIZE, planner.min_size.to_string()),
                (MAX_SIZE, planner.max_size.to_string()),
                (MIN_INPUT_FILES, planner.min_input_files.to_string()),
                (
                    DELETE_FILE_THRESHOLD,
                    planner.delete_file_threshold.to_string(),
                ),
                (
                    DELETE_RATIO_THRESHOLD,
                    planner.delete_ratio_threshold.to_string(),
                ),
                (MAX_GROUP_SIZE, planner.max_group_size.to_string()),
                (REWRITE_ALL, planner.rewrites_all.to_string()),
            ]
        };
        let defaults = options(&Self::with_target(self.target_size));
        options(self)
            .into_iter()
            .filter(|option| !defaults.contains(option))
            .collect()
    }

    /// Groups the partitions' files as Iceberg would. A plan of over 20 million new files is an
    /// error.
    pub fn plan<'a>(
        &self,
        context: &SnapshotContext,
        partitions: impl Iterator<Item = (u32, &'a [LiveDataFile])>,
    ) -> Result<BinPackPlan> {
        self.plan_keeping_specs(context, partitions, &[])
    }

    /// Plans as [`Self::plan`] does, but the rows of `kept_specs` stay in their partitions, where
    /// Iceberg's planner would move them to the default spec.
    pub(crate) fn plan_keeping_specs<'a>(
        &self,
        context: &SnapshotContext,
        partitions: impl Iterator<Item = (u32, &'a [LiveDataFile])>,
        kept_specs: &[i32],
    ) -> Result<BinPackPlan> {
        let default_spec_id = context.table.metadata.default_spec_id;
        let is_partitioned = !context.live.partitions.fields(default_spec_id).is_empty();
        let mut plan = BinPackPlan::default();

        // Files of older specs, and all those of an unpartitioned table, are packed together.
        let mut pooled = Vec::<LiveDataFile>::new();
        for (partition, files) in partitions {
            let spec_id = context.live.partitions.get(partition).spec_id;
            if (spec_id == default_spec_id && is_partitioned) || kept_specs.contains(&spec_id) {
                self.pack(context, files, Repartitioning::None, &mut plan)?;
            } else {
                pooled.extend(files);
            }
        }
        pooled.sort_unstable_by_key(|file| file.entry_id);
        let repartitioning = if is_partitioned {
            Repartitioning::ToDefaultSpec
        } else {
            Repartitioning::None
        };
        self.pack(context, &pooled, repartitioning, &mut plan)?;

        let spread = LazyCell::new(|| Spread::new(context));
        for group in plan
            .groups
            .iter_mut()
            .filter(|group| group.output_files > 0)
        {
            group.new_files = if group.changes_spec {
                self.forecast_moved(context, &spread, group)?
            } else {
                self.forecast_in_place(context, group)?
            };
        }

        let counts = plan.groups.iter();
        let counts = counts.map(|group| group.output_files.max(group.new_files.likely));
        if saturating_sum(counts) > MAX_OUTPUT_FILES {
            let millions = MAX_OUTPUT_FILES / 1_000_000;
            let detail = format!("this compaction would write more than {millions} million files");
            return Err(
                Problem::new(Cause::TooLarge, detail).with_remedy("Choose a larger target size.")
            );
        }
        Ok(plan)
    }

    /// Packs the candidates among `files` into groups, in their order, and adds those to the plan.
    fn pack(
        &self,
        context: &SnapshotContext,
        files: &[LiveDataFile],
        repartitioning: Repartitioning,
        plan: &mut BinPackPlan,
    ) -> Result<()> {
        let costs = context.delete_costs()?;
        let mut groups = Vec::<FileGroup>::new();
        for file in files {
            let Some(reason) = self.rewrite_reason(&costs, file)? else {
                plan.well_sized.push(*file);
                continue;
            };
            let fits_last_group = groups.last().is_some_and(|group| {
                group.amount.bytes.saturating_add(file.size) <= self.max_group_size
            });
            if !fits_last_group {
                groups.push(FileGroup {
                    changes_spec: repartitioning == Repartitioning::ToDefaultSpec,
                    ..FileGroup::default()
                });
            }
            if let Some(group) = groups.last_mut() {
                group.add(*file, reason, context.live.partition(file.entry_id));
                group.has_deletes |= costs.cost_of_file(file)?.files() > 0;
            }
        }

        for group in &mut groups {
            if self.is_worth_rewriting(group) {
                group.output_files = self.output_file_count(group.amount.bytes);
            }
        }
        plan.groups.append(&mut groups);
        Ok(())
    }

    /// Returns why the file is a candidate, or `None` if it is not one.
    fn rewrite_reason(
        &self,
        costs: &DeleteCosts,
        file: &LiveDataFile,
    ) -> Result<Option<RewriteReason>> {
        let deleted_rows = costs.file_scoped_cost(file)?.position_rows.min(file.rows);

        Ok(
            if costs.cost_of_file(file)?.files() >= self.delete_file_threshold {
                Some(RewriteReason::DeleteFiles)
            } else if deleted_rows > 0
                && share(deleted_rows, file.rows) >= self.delete_ratio_threshold
            {
                Some(RewriteReason::DeleteRatio)
            } else if file.size < self.min_size {
                Some(RewriteReason::Small)
            } else if file.size > self.max_size {
                Some(RewriteReason::Large)
            } else {
                self.rewrites_all.then_some(RewriteReason::RewriteAll)
            },
        )
    }

    fn is_worth_rewriting(&self, group: &FileGroup) -> bool {
        let Amount { files, bytes } = group.amount;
        let has_enough_to_merge =
            files > 1 && (files >= self.min_input_files || bytes > self.target_size);
        self.rewrites_all
            || has_enough_to_merge
            || bytes > self.max_size
            || group.files.iter().any(|candidate| {
                matches!(
                    candidate.reason,
                    RewriteReason::DeleteFiles | RewriteReason::DeleteRatio
                )
            })
    }

    /// Returns the size in bytes at which Spark's writer ends a file.
    pub fn max_write_size(&self) -> u64 {
        self.target_size + self.max_size.saturating_sub(self.target_size) / 2
    }

    /// Returns how many files a group of this many bytes becomes. A small remainder is spread over
    /// the full files, unless that would make them too large.
    pub(crate) fn output_file_count(&self, bytes: u64) -> u64 {
        let full_files = bytes / self.target_size;
        let target = self.target_size as f64;
        let max_write_size = self.max_write_size() as f64;
        let spreads_remainder = full_files > 0
            && bytes % self.target_size <= self.min_size
            && ((bytes / full_files) as f64) < max_write_size.min(1.1 * target);
        if spreads_remainder {
            full_files
        } else {
            bytes.div_ceil(self.target_size).max(1)
        }
    }

    /// Gives the size in bytes of each of the group's new files. Writers fill each file to the
    /// target, and leave the rest to the last. Rows that change spec are taken to spread evenly.
    pub fn output_sizes(&self, group: &FileGroup) -> impl Iterator<Item = u64> + use<> {
        let bytes = group.amount.bytes;
        let files = group.new_files.likely;
        let even_size = bytes.div_ceil(files.max(1));
        let full_size = if group.changes_spec || files > group.output_files {
            even_size
        } else {
            even_size.max(self.target_size)
        };
        (0..files).map(move |index| {
            let written = index.saturating_mul(full_size);
            bytes.saturating_sub(written).min(full_size)
        })
    }
}
