//! Where the layers of a table disagree: summary, manifest list, manifests, footers and the store.

use std::collections::{BTreeSet, HashSet};

use icesonde_core::amount::total;
use icesonde_core::selection::FileKind;
use icesonde_spec::manifest::EntryStatus;
use icesonde_table::live_files::{EntryFilter, EntryId};
use icesonde_table::parallel_reads::is_damage;
use icesonde_table::reachability;
use icesonde_table::reachability::Reachability;

use super::flaw::{Defect, Flaw, FlawKind, FlawLocation, RecordedFigure};
use crate::collect::bounds;
use crate::collect::inventory::{ObjectListing, ObjectRole};
use crate::context::SnapshotContext;

/// Of each kind. The rest are only counted.
pub(crate) const MAX_LISTED: usize = 20_000;

#[derive(Default)]
pub struct FlawsOfKind {
    pub listed: Vec<Flaw>,
    pub count: u64,
    pub partitions: BTreeSet<u32>,
}

#[derive(Default)]
pub struct Flaws {
    kinds: [FlawsOfKind; 8],
    /// Live files that neither a footer nor the listing has shown, and those whose footer has not been read.
    pub unseen: u64,
    pub unopened: u64,
}

impl Flaws {
    pub(crate) fn of(context: &SnapshotContext) -> Self {
        let mut flaws = Self::default();
        flaws.check_manifests(context);
        if context.need_whole().is_ok() {
            flaws.check_summary(context);
            flaws.check_duplicates(context);
            flaws.check_bounds(context);
            flaws.check_files(context);
        }
        flaws.check_history(context);
        flaws
    }

    pub fn get(&self, kind: FlawKind) -> &FlawsOfKind {
        &self.kinds[kind as usize]
    }

    pub fn all(&self) -> impl Iterator<Item = &FlawsOfKind> + Clone {
        self.kinds.iter()
    }

    fn add(&mut self, kind: FlawKind, location: FlawLocation, defect: Defect) {
        let of_kind = &mut self.kinds[kind as usize];
        of_kind.count += 1;
        if of_kind.listed.len() < MAX_LISTED {
            of_kind.listed.push(Flaw { location, defect });
        }
    }

    fn add_for_entry(
        &mut self,
        context: &SnapshotContext,
        place: EntryId,
        kind: FlawKind,
        defect: Defect,
    ) {
        self.kinds[kind as usize]
            .partitions
            .insert(context.live.partition(place));
        self.add(
            kind,
            FlawLocation::File(context.live.path(place).to_owned()),
            defect,
        );
    }

    fn check_manifests(&mut self, context: &SnapshotContext) {
        if let Some(problem) = context
            .scope
            .snapshot
            .and_then(|id| context.table.list_problem(id))
            .filter(is_damage)
        {
            self.add(
                FlawKind::Unreadable,
                FlawLocation::ManifestList,
                Defect::Unreadable(problem),
            );
        }
        for file in context.list.iter() {
            let location = || FlawLocation::Manifest(file.manifest_path.clone());
            let manifest = match context.table.store.peek(&file.manifest_path) {
                Some(Ok(manifest)) => manifest,
                Some(Err(problem)) if is_damage(&problem) => {
                    self.add(
                        FlawKind::Unreadable,
                        location(),
                        Defect::Unreadable(problem),
                    );
                    continue;
                }
                _ => continue,
            };
            let entries = |status: EntryStatus| {
                manifest.status.iter().filter(|own| **own == status).count() as u64
            };
            let pairs = [
                (
                    RecordedFigure::Entries(EntryStatus::Added),
                    file.added_files_count,
                    entries(EntryStatus::Added),
                ),
                (
                    RecordedFigure::Entries(EntryStatus::Existing),
                    file.existing_files_count,
                    entries(EntryStatus::Existing),
                ),
                (
                    RecordedFigure::Entries(EntryStatus::Deleted),
                    file.deleted_files_count,
                    entries(EntryStatus::Deleted),
                ),
                (
                    RecordedFigure::ManifestLength,
                    file.manifest_length,
                    manifest.length,
                ),
            ];
            for (figure, recorded, found) in pairs {
                if let Some(recorded) = recorded.filter(|recorded| *recorded != found) {
                    self.add(
                        FlawKind::Summary,
                        location(),
                        Defect::Miscounted {
                            figure,
                            recorded,
                            found,
                        },
                    );
                }
            }
        }
    }

    fn check_summary(&mut self, context: &SnapshotContext) {
        let (Some(snapshot), totals) = (context.snapshot(), context.live.totals()) else {
            return;
        };
        let counted = [
            ("total-data-files", Some(totals.data_files)),
            ("total-delete-files", Some(totals.delete_files)),
            (
                "total-records",
                (totals.files_without_record_count == 0).then_some(totals.record_count),
            ),
            (
                "total-files-size",
                Some(total([totals.data_bytes, totals.delete_bytes])),
            ),
            ("total-position-deletes", Some(totals.position_deletes)),
            ("total-equality-deletes", Some(totals.equality_deletes)),
        ];
        for (key, found) in counted {
            if let Some((stated, found)) = snapshot
                .summary_count(key)
                .zip(found)
                .filter(|(stated, found)| stated != found)
            {
                let defect = Defect::Miscounted {
                    figure: RecordedFigure::Total(key),
                    recorded: stated,
                    found,
                };
                self.add(
                    FlawKind::Summary,
                    FlawLocation::Summary(snapshot.snapshot_id),
                    defect,
                );
            }
        }
    }

    fn check_duplicates(&mut self, context: &SnapshotContext) {
        for place in context.repeated() {
            let manifest = context.live.manifests[place.manifest as usize].0.clone();
            self.add_for_entry(
                context,
                *place,
                FlawKind::Duplicate,
                Defect::ListedAgain { manifest },
            );
        }
    }

    fn check_bounds(&mut self, context: &SnapshotContext) {
        for column in bounds::of(context).unwrap_or_default() {
            let kind = column.kind;
            context.live.for_each(
                &EntryFilter {
                    kind: FileKind::Data,
                    ..EntryFilter::default()
                },
                |place, _, _| {
                    let metrics = column.metrics(place);
                    let ends = [metrics.lower_bound, metrics.upper_bound];
                    let is_inverted =
                        match ends.map(|bound| bound.map(|bound| kind.decode_bound(bound))) {
                            [Some(None), _] | [_, Some(None)] => false,
                            [Some(Some(lower)), Some(Some(upper))]
                                if !lower.is_nan()
                                    && lower.sql_cmp(&upper).is_some_and(|order| order.is_gt()) =>
                            {
                                true
                            }
                            _ => return,
                        };
                    let [lower, upper] = ends.map(|bound| bound.map(<[u8]>::to_vec));
                    self.add_for_entry(
                        context,
                        place,
                        FlawKind::Bounds,
                        Defect::InvalidBounds {
                            field_id: column.field_id,
                            is_inverted,
                            lower,
                            upper,
                        },
                    );
                },
            );
        }
    }

    fn check_files(&mut self, context: &SnapshotContext) {
        let inventory = context
            .surveys
            .inventory
            .as_ref()
            .and_then(|inventory| inventory.as_ref().ok());
        let (listed, footers) = (
            inventory.map(|inventory| listed_sizes(inventory)),
            &context.surveys.footers,
        );
        context
            .live
            .for_each(&EntryFilter::default(), |place, manifest, entry| {
                let path = manifest.file_path(entry);
                let footer = footers
                    .get(path)
                    .filter(|footer| footer.as_ref().err().is_none_or(is_damage));
                let in_listing = inventory
                    .zip(listed.as_ref())
                    .and_then(|(one, sizes)| sizes[one.reachable.objects.get_index_of(path)?]);
                self.unopened += u64::from(footer.is_none());
                let size = match (footer, in_listing) {
                    (Some(Ok(footer)), _) => footer.size,
                    (Some(Err(problem)), _) => {
                        return self.add(
                            FlawKind::Missing,
                            FlawLocation::File(path.to_owned()),
                            Defect::Unreadable(problem.clone()),
                        );
                    }
                    (None, Some(Some(size))) => size,
                    (None, Some(None)) => {
                        return self.add(
                            FlawKind::Missing,
                            FlawLocation::File(path.to_owned()),
                            Defect::NotListed,
                        );
                    }
                    (None, None) => return self.unseen += 1,
                };
                if size != manifest.file_size_in_bytes[entry] {
                    self.add_for_entry(
                        context,
                        place,
                        FlawKind::Size,
                        Defect::Miscounted {
                            figure: RecordedFigure::FileSize,
                            recorded: manifest.file_size_in_bytes[entry],
                            found: size,
                        },
                    );
                }
                let Some(Ok(footer)) = footer else { return };
                if let Some((recorded, real)) = manifest
                    .record_count(entry)
                    .zip(footer.rows)
                    .filter(|(recorded, real)| recorded != real)
                {
                    self.add_for_entry(
                        context,
                        place,
                        FlawKind::Rows,
                        Defect::Miscounted {
                            figure: RecordedFigure::Rows,
                            recorded,
                            found: real,
                        },
                    );
                }
                for (id, recorded, real) in &footer.exceeded_bounds {
                    let defect = Defect::ValueBeyondBound {
                        field_id: *id,
                        recorded: recorded.clone(),
                        found: real.clone(),
                    };
                    self.add_for_entry(context, place, FlawKind::Bounds, defect);
                }
            });
    }

    /// What only other snapshots need.
    fn check_history(&mut self, context: &SnapshotContext) {
        let Some(reachable) = &context.surveys.reachable else {
            return;
        };
        let missing = context
            .surveys
            .inventory
            .iter()
            .flatten()
            .flat_map(|inventory| &inventory.missing);
        let unread = reachable
            .unread
            .iter()
            .map(|(object, _)| *object)
            .collect::<HashSet<_>>();
        if unread.is_empty() && missing.clone().next().is_none() {
            return;
        }
        let is_pinned = reachable.holders(
            context
                .table
                .metadata
                .snapshots()
                .iter()
                .map(|one| Some(one.snapshot_id) == context.scope.snapshot),
        );
        for (object, problem) in reachable
            .unread
            .iter()
            .filter(|(object, problem)| is_pinned[*object as usize].is_none() && is_damage(problem))
        {
            self.add(
                FlawKind::History,
                location_of(reachable, *object),
                Defect::Unreadable(problem.clone()),
            );
        }
        for object in missing
            .filter(|object| is_pinned[**object as usize].is_none() && !unread.contains(object))
        {
            self.add(
                FlawKind::History,
                location_of(reachable, *object),
                Defect::NotListed,
            );
        }
    }
}

/// By object: nothing if the listing cannot tell, and else its size if it is there.
fn listed_sizes(inventory: &ObjectListing) -> Vec<Option<Option<u64>>> {
    let mut sizes = vec![None; inventory.reachable.objects.len()];
    for (listed, role) in inventory.listed.iter().zip(&inventory.roles) {
        if let ObjectRole::Reachable(object) = role {
            sizes[*object as usize] = listed.size.map(Some);
        }
    }
    inventory
        .missing
        .iter()
        .for_each(|object| sizes[*object as usize] = Some(None));
    sizes
}

fn location_of(reachable: &Reachability, object: u32) -> FlawLocation {
    let (path, object) = reachable.object(object);
    match object.kind {
        reachability::ReachableKind::Manifest | reachability::ReachableKind::ManifestList => {
            FlawLocation::OtherMetadata(path.to_owned())
        }
        _ => FlawLocation::File(path.to_owned()),
    }
}
