//! Where the layers of a table disagree: summary, manifest list, manifests, footers and the store.

use std::collections::{BTreeSet, HashSet};

use icesonde_core::Problem;
use icesonde_protocol::cell::{Cell, Link};
use icesonde_protocol::selection::FileKind;
use icesonde_spec::manifest::Status;

use crate::diagnosis::case::{Case, total};
use crate::diagnosis::models::damage::is_damage;
use crate::diagnosis::surveys::bounds;
use crate::diagnosis::surveys::inventory::{Inventory, Role};
use crate::live::{Filter, Place};

/// Of each kind. The rest are only counted.
pub(crate) const MAX_LISTED: usize = 20_000;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Unreadable,
    Missing,
    Duplicate,
    Size,
    Rows,
    Bounds,
    History,
    Summary,
}

#[derive(Clone)]
pub(crate) struct Flaw {
    pub subject: Cell,
    pub what: String,
    pub recorded: Cell,
    pub found: Cell,
}

#[derive(Default)]
pub(crate) struct OfKind {
    pub listed: Vec<Flaw>,
    pub count: u64,
    pub partitions: BTreeSet<u32>,
}

#[derive(Default)]
pub(crate) struct Flaws {
    kinds: [OfKind; 8],
    /// Live files that neither a footer nor the listing has shown, and those whose footer has not been read.
    pub unseen: u64,
    pub unopened: u64,
}

fn flaw(subject: Cell, what: impl Into<String>, recorded: Cell, found: Cell) -> Flaw {
    Flaw { subject, what: what.into(), recorded, found }
}

fn failure(subject: Cell, problem: &Problem) -> Flaw {
    flaw(subject, format!("{}: {}", problem.cause.title(), problem.detail), Cell::Missing, Cell::Missing)
}

fn manifest_cell(path: &str) -> Cell {
    Cell::Link(path.to_owned(), Link::Manifest(path.to_owned()))
}

impl Flaws {
    pub fn of(case: &Case) -> Self {
        let mut flaws = Self::default();
        flaws.of_manifests(case);
        if case.need_whole().is_ok() {
            flaws.of_summary(case);
            flaws.of_paths(case);
            flaws.of_metrics(case);
            flaws.of_files(case);
        }
        flaws.of_history(case);
        flaws
    }

    pub fn get(&self, kind: Kind) -> &OfKind {
        &self.kinds[kind as usize]
    }

    pub fn all(&self) -> impl Iterator<Item = &OfKind> + Clone {
        self.kinds.iter()
    }

    fn add(&mut self, kind: Kind, partition: Option<u32>, flaw: impl FnOnce() -> Flaw) {
        let own = &mut self.kinds[kind as usize];
        own.count += 1;
        own.partitions.extend(partition);
        own.listed.extend((own.listed.len() < MAX_LISTED).then(flaw));
    }

    fn add_for(&mut self, case: &Case, place: Place, kind: Kind, what: &str, [recorded, found]: [Cell; 2]) {
        self.add(kind, Some(case.live.partition(place)), || {
            flaw(Cell::file(case.live.path(place)), what, recorded, found)
        });
    }

    fn of_manifests(&mut self, case: &Case) {
        if let Some(problem) = case.inquiry.scope.snapshot.and_then(|id| case.table.list_problem(id)).filter(is_damage)
        {
            self.add(Kind::Unreadable, None, || {
                failure(Cell::Link("the manifest list".to_owned(), Link::ManifestList), &problem)
            });
        }
        for file in case.list.iter() {
            let subject = || manifest_cell(&file.manifest_path);
            let manifest = match case.table.store.peek(&file.manifest_path) {
                Some(Ok(manifest)) => manifest,
                Some(Err(problem)) if is_damage(&problem) => {
                    self.add(Kind::Unreadable, None, || failure(subject(), &problem));
                    continue;
                }
                _ => continue,
            };
            let entries = |status: Status| manifest.status.iter().filter(|own| **own == status).count() as u64;
            let pairs = [
                ("Added entries, by the list", file.added_files_count, entries(Status::Added)),
                ("Existing entries, by the list", file.existing_files_count, entries(Status::Existing)),
                ("Deleted entries, by the list", file.deleted_files_count, entries(Status::Deleted)),
                ("Length in bytes, by the list", file.manifest_length, manifest.length),
            ];
            for (what, recorded, found) in
                pairs.into_iter().filter(|(_, recorded, found)| recorded.is_some_and(|one| one != *found))
            {
                self.add(Kind::Summary, None, || {
                    flaw(subject(), what, Cell::or_missing(recorded, Cell::Count), Cell::Count(found))
                });
            }
        }
    }

    fn of_summary(&mut self, case: &Case) {
        let (Some(snapshot), totals) = (case.snapshot(), case.live.totals()) else { return };
        let counted = [
            ("total-data-files", Some(totals.data_files)),
            ("total-delete-files", Some(totals.delete_files)),
            ("total-records", (totals.files_without_record_count == 0).then_some(totals.record_count)),
            ("total-files-size", Some(total([totals.data_bytes, totals.delete_bytes]))),
            ("total-position-deletes", Some(totals.position_deletes)),
            ("total-equality-deletes", Some(totals.equality_deletes)),
        ];
        for (key, found) in counted {
            if let Some((stated, found)) =
                snapshot.summary_count(key).zip(found).filter(|(stated, found)| stated != found)
            {
                let subject = case.table.snapshot_cell(Some(snapshot.snapshot_id));
                self.add(Kind::Summary, None, || {
                    flaw(subject, format!("{key}, by the summary"), Cell::Count(stated), Cell::Count(found))
                });
            }
        }
    }

    fn of_paths(&mut self, case: &Case) {
        for place in case.repeated() {
            let manifest = manifest_cell(&case.live.manifests[place.manifest as usize].0);
            self.add_for(case, *place, Kind::Duplicate, "Listed again", [Cell::Missing, manifest]);
        }
    }

    fn of_metrics(&mut self, case: &Case) {
        for column in bounds::of(case).unwrap_or_default() {
            let (kind, name) = (column.kind, column.name());
            case.live.for_each(&Filter { kind: FileKind::Data, ..Filter::default() }, |place, _, _| {
                let metrics = column.metrics(place);
                let ends = [metrics.lower_bound, metrics.upper_bound];
                let what = match ends.map(|bound| bound.map(|bound| kind.decode_bound(bound))) {
                    [Some(None), _] | [_, Some(None)] => "are not values of its type",
                    [Some(Some(lower)), Some(Some(upper))]
                        if !lower.is_nan() && lower.sql_cmp(&upper).is_some_and(|order| order.is_gt()) =>
                    {
                        "are inverted"
                    }
                    _ => return,
                };
                let [lower, upper] = ends.map(|bound| bound.map_or("none".to_owned(), |bound| kind.bound_text(bound)));
                self.add_for(
                    case,
                    place,
                    Kind::Bounds,
                    &format!("The bounds of {name} {what}"),
                    [Cell::Code(format!("{lower} to {upper}")), Cell::Missing],
                );
            });
        }
    }

    fn of_files(&mut self, case: &Case) {
        let inventory = case.surveys.inventory.as_ref().and_then(|inventory| inventory.as_ref().ok());
        let (listed, footers) = (inventory.map(|inventory| listed_sizes(inventory)), &case.surveys.footers);
        case.live.for_each(&Filter::default(), |place, manifest, entry| {
            let path = manifest.file_path(entry);
            let footer = footers.get(path).filter(|footer| footer.as_ref().err().is_none_or(is_damage));
            let in_listing = inventory
                .zip(listed.as_ref())
                .and_then(|(one, sizes)| sizes[one.reachable.objects.get_index_of(path)?]);
            self.unopened += u64::from(footer.is_none());
            let size = match (footer, in_listing) {
                (Some(Ok(footer)), _) => footer.size,
                (Some(Err(problem)), _) => return self.add(Kind::Missing, None, || failure(Cell::file(path), problem)),
                (None, Some(Some(size))) => size,
                (None, Some(None)) => {
                    return self.add(Kind::Missing, None, || {
                        flaw(Cell::file(path), "Not in the listing", Cell::Missing, Cell::Missing)
                    });
                }
                (None, None) => return self.unseen += 1,
            };
            if size != manifest.file_size_in_bytes[entry] {
                self.add_for(
                    case,
                    place,
                    Kind::Size,
                    "Size in bytes",
                    [manifest.file_size_in_bytes[entry], size].map(Cell::Count),
                );
            }
            let Some(Ok(footer)) = footer else { return };
            if let Some((recorded, real)) =
                manifest.record_count(entry).zip(footer.rows).filter(|(recorded, real)| recorded != real)
            {
                self.add_for(case, place, Kind::Rows, "Rows", [recorded, real].map(Cell::Count));
            }
            for (id, recorded, real) in &footer.passed_bounds {
                let (columns, side) = (&case.table.columns, if real < recorded { "lower" } else { "upper" });
                let what = format!("A value of {} lies beyond its {side} bound", columns.names(&[*id]));
                self.add_for(
                    case,
                    place,
                    Kind::Bounds,
                    &what,
                    [recorded, real].map(|value| Cell::Code(columns.kind(*id).text(value))),
                );
            }
        });
    }

    /// What only other snapshots need.
    fn of_history(&mut self, case: &Case) {
        let Some(reachable) = &case.surveys.reachable else { return };
        let missing = case.surveys.inventory.iter().flatten().flat_map(|inventory| &inventory.missing);
        let unread = reachable.unread.iter().map(|(object, _)| *object).collect::<HashSet<_>>();
        if unread.is_empty() && missing.clone().next().is_none() {
            return;
        }
        let is_pinned = reachable.holders(
            case.table.metadata.snapshots().iter().map(|one| Some(one.snapshot_id) == case.inquiry.scope.snapshot),
        );
        for (object, problem) in reachable
            .unread
            .iter()
            .filter(|(object, problem)| is_pinned[*object as usize].is_none() && is_damage(problem))
        {
            self.add(Kind::History, None, || failure(reachable.cell(*object), problem));
        }
        for object in missing.filter(|object| is_pinned[**object as usize].is_none() && !unread.contains(object)) {
            self.add(Kind::History, None, || {
                flaw(reachable.cell(*object), "Not in the listing", Cell::Missing, Cell::Missing)
            });
        }
    }
}

/// By object: nothing if the listing cannot tell, and else its size if it is there.
fn listed_sizes(inventory: &Inventory) -> Vec<Option<Option<u64>>> {
    let mut sizes = vec![None; inventory.reachable.objects.len()];
    for (listed, role) in inventory.listed.iter().zip(&inventory.roles) {
        if let Role::Object(object) = role {
            sizes[*object as usize] = listed.size.map(Some);
        }
    }
    inventory.missing.iter().for_each(|object| sizes[*object as usize] = Some(None));
    sizes
}
