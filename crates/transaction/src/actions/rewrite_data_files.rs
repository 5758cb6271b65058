//! Plans the rewriting of the same rows into better files.

use std::collections::BTreeSet;

use icesonde_core::amount::Amount;
use icesonde_core::units::bytes;
use icesonde_core::{Problem, Result};
use icesonde_dialect::ddl::SortTerm;
use icesonde_maintenance::bin_pack::BinPackOptions;
use icesonde_maintenance::rewrite_data_files;
use icesonde_maintenance::rewrite_data_files::{PartitionFilter, RewriteGroup, RewriteStrategy};
use icesonde_maintenance::rewrite_request::RewriteRequest;
use icesonde_spec::partition::{SortField, Transform};
use icesonde_spec::predicate::{FilterPurpose, Predicate};
use icesonde_table::live_files::EntryId;

use super::limit::ReadLimit;
use super::update_spec;
use crate::base::BaseVersion;
use crate::context::ActionContext;
use crate::data::encoding::check_writable;
use crate::data::sort_keys::MAX_Z_COLUMNS;
use crate::data::support::{check_can_write_data, check_can_write_deletes, check_unencrypted};
use crate::data::write_order::{SortKey, WriteOrder};
use crate::planned::Planned;
use crate::task_report::TableFiles;
use crate::tasks::rewrite_data_files::RewriteDataFilesTask;

/// The smallest target size in bytes. A smaller one would write a file for every few rows.
pub(super) const MIN_TARGET_BYTES: u64 = 4 << 10;

/// Compacts or sorts data files, and merges their deletes.
pub struct RewriteDataFiles {
    /// Which files are taken, and how their rows are ordered.
    pub kind: RewriteKind,
    /// The keys of a sort or a z-order. A sort with none is by the table's own order.
    pub sort_terms: Vec<SortTerm>,
    /// The target size and, for bin-pack, the planner's other options.
    pub options: BinPackOptions,
    /// Only the partitions that may match this condition are taken. It is empty for all.
    pub condition: String,
    /// If there are any, only the partitions with these labels are taken.
    pub partitions: Vec<String>,
    /// Whether rows move to the current spec even if a job's deletes by key would then miss them.
    pub moves_older_specs: bool,
    /// The most that may be read.
    pub limit: ReadLimit,
}

/// The kinds of [`RewriteDataFiles`]. The first three are Amoro's.
#[derive(Clone, Copy, PartialEq)]
pub enum RewriteKind {
    /// Merges fragments, and merges deletes.
    Minor,
    /// Also takes undersized and much-deleted files.
    Major,
    /// Takes every file, and leaves no delete file.
    Full,
    /// Takes what Iceberg's planner would.
    BinPack,
    /// Sorts every file's rows.
    Sort,
    /// Interleaves the ranks of several columns.
    ZOrder,
}

/// The plan of a [`RewriteDataFiles`].
#[derive(PartialEq)]
pub struct RewriteDataFilesPlan {
    /// The kind of rewrite, with its keys bound to columns.
    pub strategy: RewriteStrategy,
    /// The size of a new file, in bytes.
    pub target_size: u64,
    /// What is rewritten, or `None` if this kind finds nothing to do.
    pub rewritten: Option<RewrittenFiles>,
}

/// The files that a rewrite takes.
#[derive(PartialEq)]
pub struct RewrittenFiles {
    /// What happens in each partition.
    pub partitions: Vec<RewrittenPartition>,
    /// The data and delete files that are read.
    pub read: Amount,
    /// The table's files now.
    pub before: TableFiles,
    /// An estimate of the table's files afterwards.
    pub predicted: TableFiles,
    /// Whether files that stay get position deletes in place of equality deletes.
    pub converts_equality_deletes: bool,
    /// The ids of the older specs whose rows stay in their partitions.
    pub kept_specs: Vec<i32>,
    /// Whether any file of those specs is taken.
    pub takes_kept_spec: bool,
    /// The nearest that another engine can do, or `None` if no data file is taken.
    pub for_engines: Option<RewriteRequest>,
}

/// What a rewrite does in one partition.
#[derive(PartialEq)]
pub struct RewrittenPartition {
    /// The label by which the user knows the partition.
    pub label: String,
    /// How many files are rewritten.
    pub rewritten: u64,
    /// About how many files they become.
    pub new_files: u64,
    /// How many files stay, and only have their deletes merged.
    pub kept_with_new_deletes: u64,
    /// The size in bytes of the files of both kinds.
    pub bytes: u64,
}

/// Reads the current snapshot's manifests, to plan a [`RewriteDataFiles`].
pub(crate) async fn plan(
    action: &RewriteDataFiles,
    context: ActionContext<'_>,
    base: &BaseVersion,
) -> Result<Planned<RewriteDataFilesPlan>> {
    let BoundStrategy { strategy, order } = bind_strategy(action, base)?;
    check_target_size(action.options.target_size)?;
    let predicate = bind_partition_condition(&action.condition, base)?;

    let contents = base.version.read_contents(context.progress).await?;
    contents.check_no_duplicates()?;
    let kept_specs = if action.moves_older_specs {
        Vec::new()
    } else {
        base.version.specs_to_keep(&contents)
    };
    let partition_filter = PartitionFilter {
        labels: &action.partitions,
        predicate,
        kept_specs: &kept_specs,
    };
    let chosen = rewrite_data_files::plan(
        &base.version.snapshot_context(&context.target.identity)?,
        &strategy,
        partition_filter,
        action.options,
    )?;
    let mut effect = RewriteDataFilesPlan {
        strategy,
        target_size: chosen.target_size,
        rewritten: None,
    };
    if chosen.groups.is_empty() && chosen.dangling_deletes.is_empty() {
        return Ok(Planned::nothing(effect));
    }

    let task = RewriteDataFilesTask {
        contents: contents.clone(),
        groups: chosen.groups,
        dangling_deletes: chosen.dangling_deletes,
        target_size: chosen.target_size,
        order,
    };
    let partitions = describe_partitions(&task)?;
    let data_files: Vec<_> = task
        .groups
        .iter()
        .flat_map(files_of_group)
        .copied()
        .collect();
    let read = contents.amount(
        data_files
            .iter()
            .chain(&contents.deletes_for_data_files(&data_files)?),
    );
    contents.check_name_mapping(&data_files).await?;
    let refusal = check_can_write(base, &task.groups)
        .and_then(|()| action.limit.check(read.bytes))
        .err();

    let has_kept_spec = |group: &RewriteGroup| kept_specs.contains(&group.spec_id);
    effect.rewritten = Some(RewrittenFiles {
        partitions,
        read,
        before: TableFiles::count(&contents),
        predicted: task.predict_table_files()?,
        converts_equality_deletes: task.converts_equality_deletes()?,
        takes_kept_spec: task.groups.iter().any(has_kept_spec),
        kept_specs,
        for_engines: chosen.engine_request,
    });
    Ok(Planned {
        refusal,
        ..Planned::writing(effect, task)
    })
}

fn check_target_size(target_size: Option<u64>) -> Result<()> {
    if target_size.is_some_and(|size| size < MIN_TARGET_BYTES) {
        let detail = format!("the target file size is under {}", bytes(MIN_TARGET_BYTES));
        return Err(Problem::bad_input(detail).with_remedy("Give a size such as 128 MB."));
    }
    Ok(())
}

/// Binds a condition, every part of which must be of use in pruning.
fn bind_partition_condition(condition: &str, base: &BaseVersion) -> Result<Predicate> {
    let filter = base
        .version
        .bind_filter(FilterPurpose::Pruning, condition)?;
    if let Some(unused) = filter.unused.first() {
        return Err(
            Problem::bad_input(format!("{unused} cannot be used to prune partitions"))
                .with_remedy("Compare columns directly with literals, or list the partitions."),
        );
    }
    Ok(filter.predicate)
}

fn describe_partitions(task: &RewriteDataFilesTask) -> Result<Vec<RewrittenPartition>> {
    let mut partitions = Vec::new();
    for group in &task.groups {
        partitions.push(RewrittenPartition {
            label: group.label.clone(),
            rewritten: group.rewritten.len() as u64,
            new_files: task.predict_outputs(group)?.likely,
            kept_with_new_deletes: group.repositioned.len() as u64,
            bytes: task.contents.amount(files_of_group(group)).bytes,
        });
    }
    Ok(partitions)
}

fn files_of_group(group: &RewriteGroup) -> impl Iterator<Item = &EntryId> {
    group.rewritten.iter().chain(&group.repositioned)
}

/// Fails unless the page can write the files that these groups need.
fn check_can_write(base: &BaseVersion, groups: &[RewriteGroup]) -> Result<()> {
    check_unencrypted(base)?;
    if groups.iter().any(|group| !group.rewritten.is_empty()) {
        check_can_write_data(base)?;
    } else {
        check_writable(base.schema()?)?;
    }
    if groups.iter().any(|group| !group.repositioned.is_empty()) {
        check_can_write_deletes(base)?;
    }
    Ok(())
}

/// A kind of rewrite, with its keys bound to columns.
struct BoundStrategy {
    strategy: RewriteStrategy,
    /// The order of the new files' rows. A kind that does not sort keeps the table's own.
    order: Option<WriteOrder>,
}

fn bind_strategy(action: &RewriteDataFiles, base: &BaseVersion) -> Result<BoundStrategy> {
    let mut sort_fields = Vec::new();
    for key in &action.sort_terms {
        sort_fields.extend(bind_sort_key(key, base)?);
    }
    let keys: Vec<_> = sort_fields.iter().map(SortKey::from_field).collect();
    let mut order = WriteOrder::of_table(base.metadata());
    if !keys.is_empty() {
        order = Some(WriteOrder {
            keys: keys.clone(),
            is_z_order: action.kind == RewriteKind::ZOrder,
            sort_order_id: None,
        });
    }

    let strategy = match action.kind {
        RewriteKind::Sort if order.is_none() => {
            return Err(Problem::bad_input("the table has no sort order")
                .with_remedy("Enter the columns to sort by under \"Sort columns\"."));
        }
        RewriteKind::Sort => RewriteStrategy::Sort(sort_fields),
        RewriteKind::ZOrder => RewriteStrategy::ZOrder(z_order_ids(&keys)?),
        _ if !keys.is_empty() => {
            return Err(Problem::bad_input("this compaction strategy does not sort")
                .with_remedy("Clear \"Sort columns\", or choose the sort or z-order strategy."));
        }
        RewriteKind::Minor => RewriteStrategy::Minor,
        RewriteKind::Major => RewriteStrategy::Major,
        RewriteKind::Full => RewriteStrategy::Full,
        RewriteKind::BinPack => RewriteStrategy::BinPack,
    };
    Ok(BoundStrategy { strategy, order })
}

/// Binds a sort key by the same rules as a partition field.
fn bind_sort_key(key: &SortTerm, base: &BaseVersion) -> Result<Option<SortField>> {
    let mut spec = update_spec::first_spec(std::slice::from_ref(&key.term), base.schema()?)?;
    let direction = if key.is_descending { "desc" } else { "asc" };
    let null_order = if key.has_nulls_last {
        "nulls-last"
    } else {
        "nulls-first"
    };
    Ok(spec.fields.pop().map(|field| SortField {
        term: field.term,
        direction: direction.to_owned(),
        null_order: null_order.to_owned(),
    }))
}

/// The field ids of a z-order's columns, which must be bare and neither too few nor too many.
fn z_order_ids(keys: &[SortKey]) -> Result<Vec<i32>> {
    let ids: Vec<_> = keys
        .iter()
        .flat_map(|key| key.term.source_ids.clone())
        .collect();
    let are_bare = keys
        .iter()
        .all(|key| key.term.transform == Transform::Identity && !key.is_descending);
    if !are_bare || BTreeSet::from_iter(&ids).len() < 2 || ids.len() > MAX_Z_COLUMNS {
        let detail =
            format!("z-order takes 2 to {MAX_Z_COLUMNS} columns, with no transform and no DESC");
        return Err(Problem::bad_input(detail)
            .with_remedy("Enter the columns under \"Sort columns\", as in customer_id, ts."));
    }
    Ok(ids)
}
