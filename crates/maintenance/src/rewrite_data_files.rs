//! Which files each kind of optimising takes.

use std::collections::{BTreeMap, BTreeSet};

use icesonde_core::units::shorten;
use icesonde_core::{Cause, Problem, Result};
use icesonde_spec::partition::SortField;
use icesonde_spec::predicate;
use icesonde_spec::predicate::Predicate;
use icesonde_table::live_files::EntryId;
use icesonde_table::pruning::Pruner;

use crate::amoro::{AmoroFileClass, AmoroSettings};
use crate::bin_pack::{BinPackOptions, BinPackPlanner};
use crate::context::SnapshotContext;
use crate::data_file::LiveDataFile;
use crate::rewrite_request::{RewriteOrder, RewriteRequest};

#[derive(Clone, PartialEq)]
pub enum RewriteStrategy {
    Minor,
    Major,
    Full,
    /// By Iceberg's planner.
    BinPack,
    /// With no fields, by the table's own order.
    Sort(Vec<SortField>),
    ZOrder(Vec<i32>),
}

/// The partitions that may match `predicate` and, if there are any `labels`, have one of those.
pub struct PartitionFilter<'a> {
    pub labels: &'a [String],
    pub predicate: Predicate,
    /// The older specs whose rows stay in their partitions.
    pub kept_specs: &'a [i32],
}

pub struct RewriteGroups {
    pub target: u64,
    pub groups: Vec<RewriteGroup>,
    /// Delete files of these partitions that apply to nothing.
    pub dangling: Vec<EntryId>,
    /// The nearest that another engine can do. It is `None` if no data file is taken.
    pub for_engines: Option<RewriteRequest>,
}

/// The files of one partition, or all those that move from older specs to the current one.
#[derive(Default)]
pub struct RewriteGroup {
    pub label: String,
    /// Of its new files.
    pub spec_id: i32,
    pub rewritten: Vec<EntryId>,
    /// Data files that stay, and whose deletes become one position delete file or vector.
    pub repositioned: Vec<EntryId>,
}

fn places(files: &[LiveDataFile]) -> Vec<EntryId> {
    files.iter().map(|file| file.place).collect()
}

fn label(context: &SnapshotContext, partition: Option<u32>) -> String {
    partition.map_or("of older specs".to_owned(), |id| {
        context.live.partitions.selection(id).label()
    })
}

/// By partition id.
fn chosen_partitions(
    context: &SnapshotContext,
    PartitionFilter {
        labels, predicate, ..
    }: PartitionFilter,
) -> Result<Vec<bool>> {
    let pruner = Pruner::of_filter(
        context.table,
        predicate::BoundFilter {
            predicate,
            unused: Vec::new(),
        },
    );
    let mut is_chosen = pruner.keeps_partitions(&context.live.partitions);
    if labels.is_empty() {
        return Ok(is_chosen);
    }
    let plain = |label: &str| label.replace(" / ", "/");
    let all =
        Vec::from_iter((0..is_chosen.len() as u32).map(|id| plain(&label(context, Some(id)))));
    let wanted = BTreeSet::from_iter(labels.iter().map(|label| plain(label)));
    if let Some(unknown) = wanted.iter().find(|label| !all.contains(label)) {
        let example = all
            .first()
            .map(|label| format!(", such as {label}"))
            .unwrap_or_default();
        return Err(Problem::new(
            Cause::BadInput,
            format!("the table has no partition {}", shorten(unknown, 80)),
        )
        .remedy(format!(
            "Write one on each line, as Partitions shows them{example}."
        )));
    }
    is_chosen
        .iter_mut()
        .zip(&all)
        .for_each(|(is_chosen, label)| *is_chosen &= wanted.contains(label));
    Ok(is_chosen)
}

/// Amoro's classes, without its triggers. A lone file that would come out as it is stays.
fn amoro_group(
    context: &SnapshotContext,
    settings: &AmoroSettings,
    strategy: &RewriteStrategy,
    files: &[LiveDataFile],
    is_respecified: bool,
) -> Result<RewriteGroup> {
    let (burdens, mut group, mut is_worth_it) =
        (context.burdens()?, RewriteGroup::default(), false);
    let mut small = 0;
    for file in files {
        let (applying, class) = (burdens.applying(file.place)?, settings.class(file.size));
        let (burden, own) = (
            burdens.of(applying.runs()),
            burdens.of([applying.own.clone()]),
        );
        let is_rewritten = match strategy {
            RewriteStrategy::Minor => class == AmoroFileClass::Fragment,
            RewriteStrategy::Major => {
                class != AmoroFileClass::Segment
                    || burden.position_rows as f64 > file.rows as f64 * settings.duplicate_ratio
            }
            _ => true,
        };
        if is_rewritten {
            small += u64::from(class != AmoroFileClass::Segment);
            let is_oversized = file.size > BinPackPlanner::with_target(settings.target).max_size;
            is_worth_it |= burden.files() > 0 || small > 1 || is_oversized || is_respecified;
            group.rewritten.push(file.place);
        } else if burden.files() > own.files().min(1) {
            group.repositioned.push(file.place);
        }
    }
    group.rewritten.retain(|_| is_worth_it);
    Ok(group)
}

fn for_engines(
    context: &SnapshotContext,
    strategy: &RewriteStrategy,
    planner: BinPackPlanner,
    taken: &[EntryId],
) -> Option<RewriteRequest> {
    let partitions = taken
        .iter()
        .map(|place| context.live.partition(*place))
        .collect();
    let all = |order| RewriteRequest::all(context, order, partitions);
    let whole = BinPackPlanner {
        rewrites_all: true,
        ..planner
    };
    let (rewrite, planner) = match strategy {
        RewriteStrategy::BinPack => (all(RewriteOrder::BinPack), planner),
        RewriteStrategy::Minor | RewriteStrategy::Major => (
            all(RewriteOrder::BinPack),
            BinPackPlanner {
                min_input_files: 2,
                delete_files: 1,
                ..planner
            },
        ),
        RewriteStrategy::Full => (
            all(RewriteOrder::BinPack),
            BinPackPlanner {
                delete_files: 1,
                ..whole
            },
        ),
        RewriteStrategy::Sort(fields) if fields.is_empty() => (all(RewriteOrder::Declared), whole),
        RewriteStrategy::Sort(fields) => (all(RewriteOrder::Sort(fields.clone())), whole),
        RewriteStrategy::ZOrder(ids) => (all(RewriteOrder::Z(ids.clone())), whole),
    };
    let largest = taken
        .iter()
        .map(|place| context.live.entry(*place).0.file_size_in_bytes[place.entry as usize])
        .max()?;
    Some(RewriteRequest {
        planner,
        largest,
        ..rewrite
    })
}

/// Chooses the files to rewrite. The snapshot must have been read whole.
pub fn plan(
    context: &SnapshotContext,
    strategy: &RewriteStrategy,
    within: PartitionFilter,
    options: BinPackOptions,
) -> Result<RewriteGroups> {
    context.need_whole()?;
    let (kept_specs, default_spec) = (within.kept_specs, context.table.metadata.default_spec_id);
    let is_chosen = chosen_partitions(context, within)?;
    let spec_of = |partition: u32| context.live.partitions.get(partition).spec_id;
    let new_spec = |partition: u32| {
        Some(spec_of(partition))
            .filter(|id| kept_specs.contains(id))
            .unwrap_or(default_spec)
    };
    let partitions = context
        .all_partitions()
        .filter(|(id, _)| is_chosen[*id as usize]);
    let amoro = || Ok::<_, Problem>(AmoroSettings::of(context)?.with_target(options.target));
    let planner = match strategy {
        RewriteStrategy::Minor | RewriteStrategy::Major | RewriteStrategy::Full => {
            BinPackPlanner::with_target(amoro()?.target)
        }
        _ => BinPackPlanner::of(options, context.target_size())?,
    };
    let mut groups = Vec::new();
    if matches!(strategy, RewriteStrategy::BinPack) {
        groups.extend(
            planner
                .plan_keeping_specs(context, partitions, kept_specs)?
                .rewritten()
                .map(|group| RewriteGroup {
                    spec_id: group
                        .partitions
                        .first()
                        .map_or(default_spec, |id| new_spec(*id)),
                    label: label(
                        context,
                        group
                            .partitions
                            .first()
                            .copied()
                            .filter(|_| !group.is_respecified),
                    ),
                    rewritten: group.files.iter().map(|(file, _)| file.place).collect(),
                    repositioned: Vec::new(),
                }),
        );
    } else {
        let mut by_partition = BTreeMap::<_, Vec<LiveDataFile>>::new();
        for (id, files) in partitions {
            let own = context.live.partitions.get(id);
            let key = (own.spec_id == new_spec(id)).then_some((own, id));
            by_partition.entry(key).or_default().extend(files);
        }
        for (key, files) in by_partition {
            let group = match strategy {
                RewriteStrategy::Sort(_) | RewriteStrategy::ZOrder(_) => RewriteGroup {
                    rewritten: places(&files),
                    ..RewriteGroup::default()
                },
                _ => amoro_group(context, &amoro()?, strategy, &files, key.is_none())?,
            };
            let partition = key.map(|(_, id)| id);
            groups.push(RewriteGroup {
                label: label(context, partition),
                spec_id: partition.map_or(default_spec, spec_of),
                ..group
            });
        }
        groups.retain(|group| !group.rewritten.is_empty() || !group.repositioned.is_empty());
    }
    let mut dangling = context.burdens()?.dangling(context.files())?;
    dangling.retain(|place| is_chosen[context.live.partition(*place) as usize]);
    let taken = groups
        .iter()
        .flat_map(|group| group.rewritten.iter().chain(&group.repositioned));
    let for_engines = for_engines(context, strategy, planner, &Vec::from_iter(taken.copied()));
    Ok(RewriteGroups {
        target: planner.target,
        groups,
        dangling,
        for_engines,
    })
}
