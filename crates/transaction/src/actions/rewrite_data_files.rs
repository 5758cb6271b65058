//! Puts the same rows into better files.

use std::collections::BTreeSet;

use icesonde_core::amount::Amount;
use icesonde_core::units::bytes;
use icesonde_core::{Problem, Result};
use icesonde_dialect::ddl::SortTerm;
use icesonde_maintenance::bin_pack::BinPackOptions;
use icesonde_maintenance::rewrite_data_files::{PartitionFilter, RewriteGroup, RewriteStrategy};
use icesonde_maintenance::{rewrite_data_files, rewrite_request};
use icesonde_spec::partition::{SortField, Transform};
use icesonde_spec::predicate::FilterPurpose;
use icesonde_table::live_files::EntryId;

use super::limit::ReadLimit;
use super::update_spec;
use crate::base::BaseVersion;
use crate::context::ActionContext;
use crate::data::encoding::check_writable;
use crate::data::sort_keys::MAX_Z_COLUMNS;
use crate::data::support::{check_data_files, check_delete_files, check_unencrypted};
use crate::data::write_order::{SortKey, WriteOrder};
use crate::planned::Planned;
use crate::task_report::TableFiles;
use crate::tasks::rewrite_data_files::RewriteDataFilesTask;

/// A smaller target would write a file for every few rows.
pub(crate) const LEAST_TARGET: u64 = 4 << 10;

/// Compacts or sorts data files, and merges their deletes.
pub struct RewriteDataFiles {
    /// Which files are taken, and how their rows are ordered.
    pub kind: RewriteKind,
    /// The keys of a sort or a z-order. A sort with none is by the table's own order.
    pub by: Vec<SortTerm>,
    /// The target size and, for bin-pack, the planner's other options.
    pub options: BinPackOptions,
    /// Only the partitions that may match this condition are taken. It is empty for all.
    pub condition: String,
    /// If there are any, only the partitions with these labels are taken.
    pub partitions: Vec<String>,
    /// Whether rows move to the current spec even if a job that deletes by key would then miss them.
    pub moves_older_specs: bool,
    /// The most that may be read.
    pub limit: ReadLimit,
}

/// The kinds of [`RewriteDataFiles`]. The first three are Amoro's.
#[derive(Clone, Copy, PartialEq)]
pub enum RewriteKind {
    /// Merges fragments, and deletes.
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
pub struct RewritePlan {
    /// Its kind, with the keys bound to columns.
    pub strategy: RewriteStrategy,
    /// The size of a new file.
    pub target: u64,
    /// What is rewritten, or `None` if this kind finds nothing to do.
    pub rewritten: Option<RewrittenFiles>,
}

/// The files that a [`RewritePlan`] takes.
#[derive(PartialEq)]
pub struct RewrittenFiles {
    /// What happens in each partition.
    pub partitions: Vec<RewrittenPartition>,
    /// The data and delete files that are read.
    pub read: Amount,
    /// The table's files now.
    pub before: TableFiles,
    /// An estimate of its files afterwards.
    pub predicted: TableFiles,
    /// Whether files that stay get position deletes in place of equality deletes.
    pub converts_equality_deletes: bool,
    /// The older specs whose rows stay in their partitions.
    pub kept_specs: Vec<i32>,
    /// Whether any file of those specs is taken.
    pub takes_kept_spec: bool,
    /// The nearest that another engine can do.
    pub for_engines: Option<rewrite_request::RewriteRequest>,
}

/// What a rewrite does in one partition.
#[derive(PartialEq)]
pub struct RewrittenPartition {
    /// Its label.
    pub label: String,
    /// How many files are rewritten.
    pub rewritten: u64,
    /// How many files they become.
    pub outputs: u64,
    /// How many files stay, and only have their deletes merged.
    pub repositioned: u64,
    /// The size of the files of both kinds.
    pub bytes: u64,
}

pub(crate) async fn plan(
    action: &RewriteDataFiles,
    context: ActionContext<'_>,
    base: &BaseVersion,
) -> Result<Planned<RewritePlan>> {
    let (strategy, order) = bind_strategy(action, base)?;
    if action
        .options
        .target
        .is_some_and(|target| target < LEAST_TARGET)
    {
        return Err(Problem::bad_input(format!(
            "the target size is under {}",
            bytes(LEAST_TARGET)
        ))
        .remedy("Give a size such as 128 MB."));
    }
    let filter = base
        .version
        .filter(FilterPurpose::Pruning, &action.condition)?;
    if let Some(unused) = filter.unused.first() {
        return Err(
            Problem::bad_input(format!("{unused} rules out no partition"))
                .remedy("Compare bare columns with values, or list the partitions."),
        );
    }
    let contents = base.version.contents(context.progress).await?;
    contents.check_distinct()?;
    let kept_specs = if action.moves_older_specs {
        Vec::new()
    } else {
        base.version.specs_to_keep(&contents)
    };
    let within = PartitionFilter {
        labels: &action.partitions,
        predicate: filter.predicate,
        kept_specs: &kept_specs,
    };
    let chosen = rewrite_data_files::plan(
        &base.version.context(&context.target.subject)?,
        &strategy,
        within,
        action.options,
    )?;
    let target = chosen.target;
    if chosen.groups.is_empty() && chosen.dangling.is_empty() {
        return Ok(Planned::nothing(RewritePlan {
            strategy,
            target,
            rewritten: None,
        }));
    }
    let task = RewriteDataFilesTask {
        contents: contents.clone(),
        groups: chosen.groups,
        dangling: chosen.dangling,
        target,
        order,
    };
    let partitions = task.groups.iter().map(|group| {
        Ok(RewrittenPartition {
            label: group.label.clone(),
            rewritten: group.rewritten.len() as u64,
            outputs: task.outputs(group)?.files,
            repositioned: group.repositioned.len() as u64,
            bytes: contents.amount(files_of(group)).bytes,
        })
    });
    let partitions = partitions.collect::<Result<_>>()?;
    let taken: Vec<_> = task.groups.iter().flat_map(files_of).copied().collect();
    let read = contents.amount(taken.iter().chain(&contents.deletes_of(&taken)?));
    contents.check_mapped(&taken).await?;
    let refusal = check_support(base, &task.groups)
        .and_then(|()| action.limit.check(read.bytes))
        .err();
    let rewritten = RewrittenFiles {
        partitions,
        read,
        before: TableFiles::of(&contents),
        predicted: task.predicted()?,
        converts_equality_deletes: task.converts_equality_deletes()?,
        takes_kept_spec: task
            .groups
            .iter()
            .any(|group| kept_specs.contains(&group.spec_id)),
        kept_specs,
        for_engines: chosen.for_engines,
    };
    Ok(Planned {
        refusal,
        ..Planned::writing(
            RewritePlan {
                strategy,
                target,
                rewritten: Some(rewritten),
            },
            task,
        )
    })
}

fn files_of(group: &RewriteGroup) -> impl Iterator<Item = &EntryId> {
    group.rewritten.iter().chain(&group.repositioned)
}

/// Fails unless the page can write the files that these groups need.
fn check_support(base: &BaseVersion, groups: &[RewriteGroup]) -> Result<()> {
    check_unencrypted(base)?;
    if groups.iter().any(|group| !group.rewritten.is_empty()) {
        check_data_files(base)?;
    } else {
        check_writable(base.schema()?)?;
    }
    if groups.iter().any(|group| !group.repositioned.is_empty()) {
        check_delete_files(base)?;
    }
    Ok(())
}

fn bind_key(key: &SortTerm, base: &BaseVersion) -> Result<Option<SortField>> {
    let mut spec = update_spec::of_terms(std::slice::from_ref(&key.term), base.schema()?)?;
    Ok(spec.fields.pop().map(|field| SortField {
        term: field.term,
        direction: if key.is_descending { "desc" } else { "asc" }.to_owned(),
        null_order: if key.has_nulls_last {
            "nulls-last"
        } else {
            "nulls-first"
        }
        .to_owned(),
    }))
}

/// Gives the order of the new files' rows too. A kind that does not sort keeps the table's own.
fn bind_strategy(
    action: &RewriteDataFiles,
    base: &BaseVersion,
) -> Result<(RewriteStrategy, Option<WriteOrder>)> {
    let fields = action
        .by
        .iter()
        .filter_map(|key| bind_key(key, base).transpose())
        .collect::<Result<Vec<_>>>()?;
    let keys: Vec<_> = fields.iter().map(SortKey::of).collect();
    let table_order = WriteOrder::of_table(base.metadata());
    Ok(match action.kind {
        RewriteKind::Sort if keys.is_empty() && table_order.is_none() => {
            return Err(Problem::bad_input("the table has no sort order of its own")
                .remedy("Give the columns to sort by."));
        }
        RewriteKind::Sort if keys.is_empty() => (RewriteStrategy::Sort(fields), table_order),
        RewriteKind::Sort => (
            RewriteStrategy::Sort(fields),
            Some(WriteOrder {
                keys,
                is_interleaved: false,
                sort_order_id: None,
            }),
        ),
        RewriteKind::ZOrder => {
            let ids: Vec<_> = keys
                .iter()
                .flat_map(|key| key.term.source_ids.clone())
                .collect();
            let is_plain = keys
                .iter()
                .all(|key| key.term.transform == Transform::Identity && !key.is_descending);
            if !is_plain || BTreeSet::from_iter(&ids).len() < 2 || ids.len() > MAX_Z_COLUMNS {
                return Err(Problem::bad_input(format!(
                    "z-order takes 2 to {MAX_Z_COLUMNS} bare columns"
                ))
                .remedy("Give them under By, as in customer_id, ts."));
            }
            (
                RewriteStrategy::ZOrder(ids),
                Some(WriteOrder {
                    keys,
                    is_interleaved: true,
                    sort_order_id: None,
                }),
            )
        }
        _ if !keys.is_empty() => {
            return Err(Problem::bad_input("this kind does not sort")
                .remedy("Clear By, or choose sort or z-order."));
        }
        RewriteKind::Minor => (RewriteStrategy::Minor, table_order),
        RewriteKind::Major => (RewriteStrategy::Major, table_order),
        RewriteKind::Full => (RewriteStrategy::Full, table_order),
        RewriteKind::BinPack => (RewriteStrategy::BinPack, table_order),
    })
}
