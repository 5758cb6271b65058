//! Plans the snapshot that follows a damaged one, and has none of its damage.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use icesonde_core::Result;
use icesonde_core::coverage::Progress;
use icesonde_core::selection::FileKind;
use icesonde_spec::manifest_edit::{EntryCorrection, EntryEdit};
use icesonde_table::live_files::{EntryId, LiveFiles};
use icesonde_table::table::Table;

use super::duplicates::Duplicates;
use super::files::FileState;
use super::inspection::{FileFault, Inspection};
use super::metrics::{MetricsVerdict, judge_metrics};
use super::needed_deletes::{is_data_file, is_needed_delete_manifest, used_deletes};
use super::row_count::RowCount;
use crate::checks::flaws::{Miscount, RecordedFigure, TrueFigures};

/// One thing that a repair changes.
#[derive(Clone, PartialEq)]
pub struct Fix {
    /// The recorded path of the file or the manifest that it is about.
    pub path: String,
    /// What is changed.
    pub kind: FixKind,
}

/// What a repair changes about one file or manifest.
#[derive(Clone, PartialEq)]
pub enum FixKind {
    /// An unreadable manifest is left out of the list.
    DropManifest(FileFault),
    /// The entry of a missing data file is dropped.
    DropMissingFile,
    /// An entry that lists a file again is dropped.
    DropDuplicate,
    /// A delete file is dropped, as it applies to no data file that stays.
    DropUnusedDeletes,
    /// A figure of an entry, or of a manifest's row in the list, is corrected.
    Correct(Miscount),
    /// An entry's column metrics are dropped, as its file does not bear them out.
    DropMetrics,
}

/// Damage that no new snapshot mends without bringing deleted rows back, or losing unknown ones.
#[derive(Clone, PartialEq)]
pub struct Obstacle {
    /// The part that the file plays.
    pub kind: ObstacleKind,
    /// The file's recorded path.
    pub path: String,
    /// What is wrong with it.
    pub fault: FileFault,
}

/// The kinds of file that a table cannot do without.
#[derive(Clone, Copy, PartialEq)]
pub enum ObstacleKind {
    /// The snapshot's manifest list.
    ManifestList,
    /// A manifest of live delete files.
    DeleteManifest,
    /// A delete file that applies to a data file that stays.
    DeleteFile,
}

/// A data file that the store has, and that does not open.
pub struct CorruptFile {
    /// The file's recorded path.
    pub path: String,
    /// What is wrong with it, as a clause.
    pub detail: String,
}

/// The plan of a repair.
#[derive(Default)]
pub struct Repair {
    /// What leaves only a rollback. If there is any, the rest of the plan must not be carried out.
    pub obstacles: Vec<Obstacle>,
    /// What is changed, in an order that does not depend on that of the manifests.
    pub fixes: Vec<Fix>,
    /// The summary's wrong totals. The new snapshot's are counted afresh.
    pub wrong_totals: Vec<Miscount>,
    /// Whether the summary states more files than the manifests have.
    pub states_more_files: bool,
    /// The entries of missing data files, each file once.
    pub missing: Vec<EntryId>,
    /// The data files that seem to have been replaced, each with the rows that it is short of.
    pub replaced: Vec<(EntryId, RowCount)>,
    /// The entries that list a data file again.
    pub duplicates: Vec<EntryId>,
    /// Whether equality deletes that a commit added again are dropped, so that rows show again.
    pub drops_repeated_deletes: bool,
    /// The data files that are corrupt. They stay, as a dropped file is deleted on expiry.
    pub corrupt_files: Vec<CorruptFile>,
    edits: HashMap<EntryId, EntryEdit>,
    redundant_deletes: HashSet<EntryId>,
}

impl Repair {
    /// Plans the repair of an inspected snapshot. It reads the metrics of the entries it corrects.
    pub async fn plan(
        table: &Table,
        inspection: &Inspection,
        progress: Progress<'_>,
    ) -> Result<Self> {
        let snapshot = table.snapshot(inspection.snapshot_id)?;
        let mut repair = Self::default();
        if let Some(fault) = &inspection.list_fault {
            let path = snapshot.relocation_anchor().unwrap_or_default();
            repair.add_obstacle(ObstacleKind::ManifestList, path, fault);
            return Ok(repair);
        }

        let mut true_figures = TrueFigures::default();
        for entry_id in inspection.entries(FileKind::All) {
            for miscount in inspection.miscounts(entry_id) {
                true_figures.add(&inspection.live, entry_id, miscount);
            }
        }
        repair.plan_manifests(inspection, &true_figures);
        repair.drop_duplicates(inspection);
        repair.drop_missing_data(inspection);
        repair.drop_unused_deletes(table, inspection)?;
        repair.correct_entries(table, inspection, progress).await?;
        if inspection.unreadable.is_empty() {
            repair.wrong_totals =
                true_figures.miscounts_in_summary(table, snapshot, &inspection.live);
        }
        repair.states_more_files = inspection.files_if_fewer_than_stated(snapshot).is_some();
        repair.fixes.sort_by(|left, right| {
            (left.kind.rank(), &left.path).cmp(&(right.kind.rank(), &right.path))
        });
        repair
            .obstacles
            .sort_by(|left, right| left.path.cmp(&right.path));
        // The vectors of one Puffin file share its path.
        repair.obstacles.dedup();
        Ok(repair)
    }

    /// Returns the plan that changes nothing, and has the same obstacles.
    #[must_use]
    pub fn only_obstacles(self) -> Self {
        Self {
            obstacles: self.obstacles,
            ..Self::default()
        }
    }

    /// Whether it changes nothing.
    pub fn is_empty(&self) -> bool {
        self.fixes.is_empty() && self.wrong_totals.is_empty()
    }

    /// Returns the ids of the partitions that lose files, if the repair drops all of their data
    /// files as missing and changes nothing else. An engine can then delete them unread.
    pub fn only_emptied_partitions(&self, inspection: &Inspection) -> Option<BTreeSet<u32>> {
        let is_only_change = !self.missing.is_empty()
            && self.missing.len() == self.fixes.len()
            && self.wrong_totals.is_empty();
        let partition_of = |entry_id: &EntryId| inspection.live.partition(*entry_id);
        let partitions: BTreeSet<_> = self.missing.iter().map(partition_of).collect();
        let kept = self.kept(inspection, FileKind::Data);
        let keeps_file = kept
            .iter()
            .any(|entry_id| partitions.contains(&partition_of(entry_id)));
        (is_only_change && !keeps_file).then_some(partitions)
    }

    /// Returns what becomes of a live entry.
    pub fn edit(&self, entry_id: EntryId) -> EntryEdit {
        *self.edits.get(&entry_id).unwrap_or(&EntryEdit::Keep)
    }

    /// Returns the live files as they are read now. A delete file counts once.
    pub fn files_before(&self, table: &Table, inspection: &Inspection) -> LiveFiles {
        without(table, &inspection.live, self.redundant_deletes.iter())
    }

    /// Returns the live files after the repair, under the same [`EntryId`]s and with no corrections.
    pub fn files_after(&self, table: &Table, inspection: &Inspection) -> LiveFiles {
        let dropped = self.edits.iter().filter(|(_, edit)| !edit.stays_live());
        without(
            table,
            &inspection.live,
            dropped.map(|(entry_id, _)| entry_id),
        )
    }

    fn add_fix(&mut self, path: &str, kind: FixKind) {
        let path = path.to_owned();
        self.fixes.push(Fix { path, kind });
    }

    fn add_obstacle(&mut self, kind: ObstacleKind, path: &str, fault: &FileFault) {
        self.obstacles.push(Obstacle {
            kind,
            path: path.to_owned(),
            fault: fault.clone(),
        });
    }

    fn plan_manifests(&mut self, inspection: &Inspection, true_figures: &TrueFigures) {
        for manifest in &inspection.unreadable {
            let listed = &manifest.listed;
            let path = &listed.manifest_path;
            if is_needed_delete_manifest(listed) {
                self.add_obstacle(ObstacleKind::DeleteManifest, path, &manifest.fault);
            } else {
                self.add_fix(path, FixKind::DropManifest(manifest.fault.clone()));
            }
        }
        for (listed, (path, manifest)) in
            inspection.manifests.iter().zip(&inspection.live.manifests)
        {
            for miscount in true_figures.miscounts_in_list(listed, manifest) {
                self.add_fix(path, FixKind::Correct(miscount));
            }
        }
    }

    fn drop_duplicates(&mut self, inspection: &Inspection) {
        let live = &inspection.live;
        let duplicates = Duplicates::choose(live);
        for entry_id in duplicates.dropped {
            self.edits.insert(entry_id, EntryEdit::Omit);
            self.add_fix(live.path(entry_id), FixKind::DropDuplicate);
            if is_data_file(live, entry_id) {
                self.duplicates.push(entry_id);
            }
        }
        self.duplicates.sort_unstable();
        self.redundant_deletes = duplicates.redundant_deletes;
        self.drops_repeated_deletes = duplicates.drops_repeated_deletes;
    }

    fn drop_missing_data(&mut self, inspection: &Inspection) {
        for entry_id in self.kept(inspection, FileKind::Data) {
            let path = inspection.live.path(entry_id);
            match inspection.files.fault(entry_id) {
                Some(FileFault::Missing) => {
                    self.edits.insert(entry_id, EntryEdit::Delete);
                    self.add_fix(path, FixKind::DropMissingFile);
                    self.missing.push(entry_id);
                }
                Some(FileFault::Corrupt(detail)) => {
                    self.corrupt_files.push(CorruptFile {
                        path: path.to_owned(),
                        detail: detail.clone(),
                    });
                }
                None => {}
            }
        }
    }

    /// Drops the delete files whose data files are all dropped, and the faulty ones that apply to
    /// nothing. Any other faulty one is an obstacle.
    fn drop_unused_deletes(&mut self, table: &Table, inspection: &Inspection) -> Result<()> {
        let live = &inspection.live;
        let used_before = used_deletes(&self.files_before(table, inspection), |_| true)?;
        let used_after = used_deletes(&self.files_after(table, inspection), |_| true)?;

        let mut dropped = Vec::new();
        let mut kept_paths = HashSet::new();
        for entry_id in self.kept(inspection, FileKind::Deletes) {
            let path = live.path(entry_id);
            let fault = inspection.files.fault(entry_id);
            // What applied to the files of an unreadable manifest cannot be told.
            let may_have_applied =
                used_before.contains(&entry_id) || !inspection.unreadable.is_empty();
            if !used_after.contains(&entry_id) && (may_have_applied || fault.is_some()) {
                dropped.push(entry_id);
                continue;
            }
            kept_paths.insert(path);
            if let Some(fault) = fault {
                self.add_obstacle(ObstacleKind::DeleteFile, path, fault);
            }
        }

        for entry_id in dropped {
            let path = live.path(entry_id);
            let edit = if kept_paths.contains(path) {
                EntryEdit::Omit
            } else {
                EntryEdit::Delete
            };
            self.edits.insert(entry_id, edit);
            self.add_fix(path, FixKind::DropUnusedDeletes);
        }
        Ok(())
    }

    async fn correct_entries(
        &mut self,
        table: &Table,
        inspection: &Inspection,
        progress: Progress<'_>,
    ) -> Result<()> {
        let live = &inspection.live;
        let mut miscounted = self.kept(inspection, FileKind::All);
        miscounted.retain(|entry_id| !inspection.miscounts(*entry_id).is_empty());
        let mut data_files = miscounted.clone();
        data_files.retain(|entry_id| is_data_file(live, *entry_id));
        let verdicts = judge_metrics(table, inspection, &data_files, progress).await?;

        for entry_id in miscounted {
            let FileState::Opened(figures) = inspection.files.get(entry_id) else {
                continue;
            };
            let path = live.path(entry_id);
            let miscounts = inspection.miscounts(entry_id);
            let of = |figure| miscounts.iter().find(|miscount| miscount.figure == figure);
            let verdict = verdicts.get(&entry_id).copied();
            if let (Some(_), Some(rows)) = (of(RecordedFigure::FileSize), of(RecordedFigure::Rows))
                && verdict.is_some_and(|verdict| verdict != MetricsVerdict::Confirmed)
            {
                let fewer = RowCount::Exactly(rows.recorded.saturating_sub(rows.found));
                let is_certain = verdict == Some(MetricsVerdict::Contradicted);
                self.replaced
                    .push((entry_id, if is_certain { fewer } else { fewer.or_fewer() }));
            }
            for miscount in miscounts {
                self.add_fix(path, FixKind::Correct(miscount));
            }
            let drops_metrics = verdict.is_some_and(MetricsVerdict::is_untrusted);
            if drops_metrics {
                self.add_fix(path, FixKind::DropMetrics);
            }
            let correction = EntryCorrection {
                file_size_in_bytes: figures.size,
                record_count: figures.rows,
                drops_metrics,
            };
            self.edits.insert(entry_id, EntryEdit::Correct(correction));
        }
        Ok(())
    }

    /// Returns the entries of one kind that have not been dropped so far.
    fn kept(&self, inspection: &Inspection, kind: FileKind) -> Vec<EntryId> {
        let mut entry_ids = inspection.entries(kind);
        entry_ids.retain(|entry_id| self.edit(*entry_id).stays_live());
        entry_ids
    }
}

impl FixKind {
    /// Whether the table may have fewer rows for it.
    pub fn drops_data(&self) -> bool {
        matches!(
            self,
            Self::DropManifest(_) | Self::DropMissingFile | Self::DropDuplicate
        )
    }

    /// Orders the kinds, with those that lose rows first.
    fn rank(&self) -> u8 {
        match self {
            Self::DropManifest(_) => 0,
            Self::DropMissingFile => 1,
            Self::DropDuplicate => 2,
            Self::DropUnusedDeletes => 3,
            Self::Correct(_) | Self::DropMetrics => 4,
        }
    }
}

/// Returns the same manifests, with these entries marked as deleted.
fn without<'a>(
    table: &Table,
    live: &LiveFiles,
    entry_ids: impl Iterator<Item = &'a EntryId>,
) -> LiveFiles {
    let mut manifests = live.manifests.clone();
    for entry_id in entry_ids {
        let (_, manifest) = &mut manifests[entry_id.manifest as usize];
        Arc::make_mut(manifest).mark_deleted(entry_id.entry as usize);
    }
    LiveFiles::from_manifests(table, manifests)
}
