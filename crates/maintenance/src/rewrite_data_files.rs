//! Plans a compaction: which data files each strategy rewrites, and in which groups.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

use icesonde_core::units::shorten;
use icesonde_core::{Cause, Problem, Result};
use icesonde_spec::partition::SortField;
use icesonde_spec::predicate::{BoundFilter, Predicate};
use icesonde_table::live_files::{EntryId, EntryRef};
use icesonde_table::pruning::Pruner;

use crate::amoro::{AmoroFileClass, AmoroSettings};
use crate::bin_pack::{BinPackOptions, BinPackPlanner, FileGroup, Forecast, Spread};
use crate::context::SnapshotContext;
use crate::data_file::LiveDataFile;
use crate::rewrite_request::{RewriteOrder, RewriteRequest};

/// How a compaction chooses its files and orders their rows.
#[derive(Clone, PartialEq)]
pub enum RewriteStrategy {
    /// Amoro's minor optimizing, which merges fragments.
    Minor,
    /// Amoro's major optimizing, which also takes undersized files and those with many deletes.
    Major,
    /// Amoro's full optimizing, which takes every file of a partition.
    Full,
    /// Iceberg's bin-pack planner chooses the files.
    BinPack,
    /// Every file is sorted by these fields or, with none, by the table's own order.
    Sort(Vec<SortField>),
    /// Every file is z-ordered by the columns with these field ids.
    ZOrder(Vec<i32>),
}

/// The partitions that a compaction covers.
pub struct PartitionFilter<'a> {
    /// A partition must have one of these labels, unless there are none.
    pub labels: &'a [String],
    /// A partition must be able to hold a row that matches this.
    pub predicate: Predicate,
    /// The ids of the older specs whose rows stay in their partitions.
    pub kept_specs: &'a [i32],
}

/// The plan of a compaction.
pub struct CompactionPlan {
    /// The target size of a new data file, in bytes.
    pub target_size: u64,
    /// The groups of files, each of which is rewritten on its own.
    pub groups: Vec<RewriteGroup>,
    /// The delete files of the covered partitions that apply to no data file.
    pub dangling_deletes: Vec<EntryId>,
    /// The nearest that another engine can do. It is `None` if no data file is taken.
    pub engine_request: Option<RewriteRequest>,
}

/// Files that are rewritten together: of one partition, or moving from older specs to the default.
#[derive(Default)]
pub struct RewriteGroup {
    /// The partition's label, or `of older specs`.
    pub label: String,
    /// The id of the partition spec of the group's new files.
    pub spec_id: i32,
    /// The data files that new ones replace.
    pub rewritten: Vec<EntryId>,
    /// The data files that stay, and whose deletes become one position delete file or vector.
    pub repositioned: Vec<EntryId>,
    /// How many partitions the rewritten rows fill, if they move to the default spec.
    pub new_partitions: Option<Forecast>,
}

/// Chooses the files to rewrite. It fails unless the snapshot has been read whole, and for an
/// unknown label or an invalid option.
pub fn plan(
    context: &SnapshotContext,
    strategy: &RewriteStrategy,
    filter: PartitionFilter,
    options: BinPackOptions,
) -> Result<CompactionPlan> {
    context.require_fully_read()?;
    let kept_specs = filter.kept_specs;
    let is_chosen = chosen_partitions(context, filter)?;
    let partitions = context
        .all_partitions()
        .filter(|(partition, _)| is_chosen[*partition as usize]);

    let amoro = match strategy {
        RewriteStrategy::Minor | RewriteStrategy::Major | RewriteStrategy::Full => {
            Some(AmoroSettings::from_properties(context)?.with_target(options.target_size))
        }
        _ => None,
    };
    let planner = match &amoro {
        Some(settings) => BinPackPlanner::with_target(settings.target_size),
        None => BinPackPlanner::from_options(options, context.target_size())?,
    };

    let mut groups = Vec::new();
    if matches!(strategy, RewriteStrategy::BinPack) {
        let packed = planner.plan_keeping_specs(context, partitions, kept_specs)?;
        groups.extend(
            packed
                .groups_to_rewrite()
                .map(|group| bin_pack_group(context, group, kept_specs)),
        );
    } else {
        for (partition, files) in group_by_output_partition(context, partitions, kept_specs) {
            let group = match &amoro {
                Some(settings) => amoro_group(context, settings, strategy, partition, &files)?,
                None => RewriteGroup {
                    rewritten: files.iter().map(|file| file.entry_id).collect(),
                    ..RewriteGroup::empty(context, partition)
                },
            };
            if !group.rewritten.is_empty() || !group.repositioned.is_empty() {
                groups.push(group);
            }
        }
    }

    foresee_new_partitions(context, &mut groups)?;

    let mut dangling = context
        .delete_costs()?
        .find_dangling(context.data_files())?;
    dangling.retain(|entry_id| is_chosen[context.live.partition(*entry_id) as usize]);

    Ok(CompactionPlan {
        target_size: planner.target_size,
        engine_request: request_for_engines(context, strategy, planner, &groups),
        groups,
        dangling_deletes: dangling,
    })
}

/// Sets `new_partitions` for each group whose rows move to another spec.
fn foresee_new_partitions(context: &SnapshotContext, groups: &mut [RewriteGroup]) -> Result<()> {
    let live = &context.live;
    let spread = LazyCell::new(|| Spread::new(context));
    for group in groups {
        let is_moved =
            |file: &EntryId| live.partitions.get(live.partition(*file)).spec_id != group.spec_id;
        if !group.rewritten.iter().any(is_moved) {
            continue;
        }
        let data_file = |entry_id: &EntryId| {
            let EntryRef { manifest, entry } = live.entry(*entry_id);
            LiveDataFile {
                entry_id: *entry_id,
                size: manifest.file_size_in_bytes[entry],
                rows: manifest.record_count(entry).unwrap_or(0),
            }
        };
        let files = Vec::from_iter(group.rewritten.iter().map(data_file));
        group.new_partitions = Some(spread.partitions(&files)?);
    }
    Ok(())
}

/// Returns whether the filter covers each partition, by its id. An unknown label is an error.
fn chosen_partitions(context: &SnapshotContext, filter: PartitionFilter) -> Result<Vec<bool>> {
    let bound_filter = BoundFilter {
        predicate: filter.predicate,
        unused: Vec::new(),
    };
    let pruner = Pruner::from_bound_filter(context.table, bound_filter);
    let mut is_chosen = pruner.keeps_partitions(&context.live.partitions);
    if filter.labels.is_empty() {
        return Ok(is_chosen);
    }

    let normalized = |label: &str| label.replace(" / ", "/");
    let labels: Vec<_> = (0..is_chosen.len() as u32)
        .map(|partition| normalized(&group_label(context, Some(partition))))
        .collect();
    let wanted: BTreeSet<_> = filter
        .labels
        .iter()
        .map(|label| normalized(label))
        .collect();
    if let Some(unknown) = wanted.iter().find(|label| !labels.contains(label)) {
        let detail = format!("the table has no partition {}", shorten(unknown, 80));
        let example = labels
            .first()
            .map(|label| format!(", such as {label}"))
            .unwrap_or_default();
        let remedy = format!("Enter one partition per line, as shown in Partitions{example}.");
        return Err(Problem::new(Cause::BadInput, detail).with_remedy(remedy));
    }

    for (is_chosen, label) in is_chosen.iter_mut().zip(&labels) {
        *is_chosen &= wanted.contains(label);
    }
    Ok(is_chosen)
}

/// `None` stands for the files that move from older specs to the default one.
fn group_label(context: &SnapshotContext, partition: Option<u32>) -> String {
    match partition {
        Some(partition) => context.live.partitions.selection(partition).label(),
        None => "of older specs".to_owned(),
    }
}

/// Returns the id of the spec in which a partition's rows are written again.
fn output_spec_id(context: &SnapshotContext, partition: u32, kept_specs: &[i32]) -> i32 {
    let spec_id = context.live.partitions.get(partition).spec_id;
    if kept_specs.contains(&spec_id) {
        spec_id
    } else {
        context.table.metadata.default_spec_id
    }
}

impl RewriteGroup {
    /// Starts the group of a partition or, for `None`, of the files that move to the default spec.
    fn empty(context: &SnapshotContext, partition: Option<u32>) -> Self {
        let spec_id = match partition {
            Some(partition) => context.live.partitions.get(partition).spec_id,
            None => context.table.metadata.default_spec_id,
        };
        Self {
            label: group_label(context, partition),
            spec_id,
            ..Self::default()
        }
    }
}

fn bin_pack_group(
    context: &SnapshotContext,
    group: &FileGroup,
    kept_specs: &[i32],
) -> RewriteGroup {
    let partition = group.partitions.first().copied();
    let spec_id = match partition {
        Some(partition) => output_spec_id(context, partition, kept_specs),
        None => context.table.metadata.default_spec_id,
    };
    let labelled_partition = if group.changes_spec { None } else { partition };
    RewriteGroup {
        label: group_label(context, labelled_partition),
        spec_id,
        rewritten: group
            .files
            .iter()
            .map(|candidate| candidate.file.entry_id)
            .collect(),
        ..RewriteGroup::default()
    }
}

/// Gives each partition's files, in the order of the partitions' values. Those that move to the
/// default spec come first, together, under `None`.
fn group_by_output_partition<'a>(
    context: &SnapshotContext,
    partitions: impl Iterator<Item = (u32, &'a [LiveDataFile])>,
    kept_specs: &[i32],
) -> impl Iterator<Item = (Option<u32>, Vec<LiveDataFile>)> {
    let mut files_by_partition = BTreeMap::<_, Vec<LiveDataFile>>::new();
    for (id, files) in partitions {
        let partition = context.live.partitions.get(id);
        let keeps_spec = partition.spec_id == output_spec_id(context, id, kept_specs);
        let key = keeps_spec.then_some((partition, id));
        files_by_partition.entry(key).or_default().extend(files);
    }
    files_by_partition
        .into_iter()
        .map(|(key, files)| (key.map(|(_, id)| id), files))
}

/// Chooses files by Amoro's classes, without its triggers. A lone file that would come out as it
/// is stays. With no `partition`, the files move to the default spec.
fn amoro_group(
    context: &SnapshotContext,
    settings: &AmoroSettings,
    strategy: &RewriteStrategy,
    partition: Option<u32>,
    files: &[LiveDataFile],
) -> Result<RewriteGroup> {
    let costs = context.delete_costs()?;
    let max_size = BinPackPlanner::with_target(settings.target_size).max_size;
    let mut group = RewriteGroup::empty(context, partition);
    let mut small_files = 0;
    let mut is_worth_rewriting = partition.is_none();

    for file in files {
        let deletes = costs.deletes_for_data_file(file.entry_id)?;
        let cost = costs.cost_of_runs(deletes.runs());
        let file_scoped_cost = costs.cost_of_runs([deletes.file_positions.clone()]);
        let class = settings.classify(file.size);
        let is_small = class != AmoroFileClass::Segment;
        let is_rewritten = match strategy {
            RewriteStrategy::Minor => class == AmoroFileClass::Fragment,
            RewriteStrategy::Major => is_small || settings.passes_duplicate_ratio(file, cost),
            _ => true,
        };

        if is_rewritten {
            small_files += u64::from(is_small);
            is_worth_rewriting |= cost.files() > 0 || small_files > 1 || file.size > max_size;
            group.rewritten.push(file.entry_id);
        } else if cost.files() > file_scoped_cost.files().min(1) {
            group.repositioned.push(file.entry_id);
        }
    }

    if !is_worth_rewriting {
        group.rewritten.clear();
    }
    Ok(group)
}

/// Returns the `rewrite_data_files` that comes nearest to the groups, or `None` if they are empty.
fn request_for_engines(
    context: &SnapshotContext,
    strategy: &RewriteStrategy,
    mut planner: BinPackPlanner,
    groups: &[RewriteGroup],
) -> Option<RewriteRequest> {
    let taken = groups
        .iter()
        .flat_map(|group| group.rewritten.iter().chain(&group.repositioned));
    let file_size = |entry_id: &EntryId| {
        let EntryRef { manifest, entry } = context.live.entry(*entry_id);
        manifest.file_size_in_bytes[entry]
    };
    let largest = taken.clone().map(file_size).max()?;
    let partitions = taken
        .map(|entry_id| context.live.partition(*entry_id))
        .collect();

    match strategy {
        RewriteStrategy::BinPack => {}
        RewriteStrategy::Minor | RewriteStrategy::Major => {
            planner.min_input_files = 2;
            planner.delete_file_threshold = 1;
        }
        RewriteStrategy::Full => {
            planner.rewrites_all = true;
            planner.delete_file_threshold = 1;
        }
        RewriteStrategy::Sort(_) | RewriteStrategy::ZOrder(_) => planner.rewrites_all = true,
    }
    let order = match strategy {
        RewriteStrategy::Sort(fields) if fields.is_empty() => RewriteOrder::TableSortOrder,
        RewriteStrategy::Sort(fields) => RewriteOrder::Sort(fields.clone()),
        RewriteStrategy::ZOrder(field_ids) => RewriteOrder::ZOrder(field_ids.clone()),
        _ => RewriteOrder::BinPack,
    };

    Some(RewriteRequest {
        planner,
        order,
        partitions,
        largest_file_size: largest,
    })
}
