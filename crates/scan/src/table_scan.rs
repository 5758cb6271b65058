//! Plans a scan of a snapshot: the data files that might match, each with its deletes.

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use icesonde_core::relation::{ReadTotals, ScanFilter, ScanShare};
use icesonde_core::selection::{FileKind, FileSelection};
use icesonde_core::{Cause, Problem, Result, SnapshotId, Storage, file_name};
use icesonde_reader::{FieldIds, FileScanTask, Scan};
use icesonde_spec::manifest::FileContent;
use icesonde_spec::name_mapping;
use icesonde_spec::predicate::{BoundFilter, FieldTest, Predicate};
use icesonde_spec::reserved::{FILE, POS, row_position_fields, table_row_fields};
use icesonde_spec::schema::NestedField;
use icesonde_table::delete_files::AttachedDeletes;
use icesonde_table::history::summary_totals;
use icesonde_table::live_files::{EntryId, EntryRef, LiveFiles};
use icesonde_table::loading::ReadManifests;
use icesonde_table::pruning::Pruner;
use icesonde_table::table::Table;

use crate::delete_file_cache::DeleteFileCache;
use crate::file_order::FileOrder;
use crate::planned_scan::{BatchStream, PlannedScan, ScanSharing};
use crate::snapshot_files::SnapshotFiles;

/// A scan of fewer bytes ends before another scanner has started.
const MIN_SHARED_BYTES: u64 = 64 << 20;
const MAX_SHARED_ENTRIES: usize = 100_000;
/// For files of this mean size, it costs little that each scanner reads every footer.
const LARGE_FILE_BYTES: u64 = 32 << 20;

/// The most that a scan of a snapshot reads.
struct ReadEstimate {
    /// The files count whole, as only their footers tell how much of them the scan needs.
    totals: ReadTotals,
    /// Whether a delete file applies to any data file that the scan may come to.
    has_deletes: bool,
    /// Whether one of those reaches a whole partition, or the whole table.
    has_shared_deletes: bool,
}

/// All that a pass over a planned scan needs.
struct ScanPasses {
    files: SnapshotFiles,
    scan: Rc<Scan>,
    pruner: Pruner,
    /// Whether shares are made of row groups, and not of whole files.
    has_large_files: bool,
}

/// Returns the metadata columns, such as `_file` and `_pos`, that a table's rows have.
pub(crate) fn reserved_fields() -> Vec<NestedField> {
    row_position_fields()
        .into_iter()
        .chain(table_row_fields())
        .collect()
}

/// Makes the pruner that rules out the manifests and files with no row that matches `predicate`.
pub(crate) fn pruner_for(table: &Table, predicate: &Predicate) -> Pruner {
    let filter = BoundFilter {
        predicate: predicate.clone(),
        unused: Vec::new(),
    };
    Pruner::from_bound_filter(table, filter)
}

/// Reads the manifests that the scan's predicate keeps, and plans the scan. `filter` may narrow it
/// further, to the page's selection or to one file.
pub(crate) async fn plan(
    table: &Arc<Table>,
    snapshot: Option<SnapshotId>,
    scan: Rc<Scan>,
    filter: &ScanFilter,
    order: Option<FileOrder>,
) -> Result<PlannedScan> {
    let mut pruner = pruner_for(table, &scan.pruning_filter);
    if let Some(order) = &order {
        pruner = pruner.with_metrics_of(order.field.id);
    }
    let ReadManifests {
        rows: listed,
        mut live,
    } = table.read_manifests(snapshot, &pruner, |_| true).await?;

    // Some writers put wrong counts in their entries, which only the summary can show.
    let is_unfiltered = scan.row_filter == Predicate::Unknown;
    let summary_count =
        snapshot.and_then(|id| summary_totals(table.metadata.snapshot(id)?).record_count);
    let is_count_trusted =
        is_unfiltered && summary_count.is_none_or(|count| count == live.totals().record_count);

    live.prune(&pruner);
    let mut data_files = select_data_files(&live, filter)?;
    if let Some(order) = &order {
        order.sort(&live, &mut data_files);
    }
    // Under a predicate, a file may be absent merely because its manifest was ruled out.
    if is_unfiltered
        && let ScanFilter::Page {
            file: Some(path), ..
        } = filter
    {
        check_live_data_file(&live, path)?;
    }
    let mut files = SnapshotFiles::new(table, snapshot, &listed, live, data_files)?;
    files.is_count_trusted = is_count_trusted;

    let estimate = estimate_reads(&files, &scan)?;
    let rows = max_rows(&files, &scan);
    let mut notes = Vec::new();
    notes.extend(duplicate_file_note(&files));
    notes.extend(name_mapping_note(&scan));

    let is_shareable = order.is_none() && scan.limit.is_none() && estimate.pays_to_share(&files);
    let passes = Rc::new(ScanPasses {
        has_large_files: estimate.totals.bytes / estimate.totals.files.max(1) >= LARGE_FILE_BYTES,
        files,
        scan,
        pruner,
    });
    let shared_passes = passes.clone();
    let sharing = is_shareable.then(|| ScanSharing {
        version: table.metadata_location.clone(),
        start: Box::new(move |storage, share| shared_passes.start(storage, share)),
    });
    Ok(PlannedScan {
        start: Box::new(move |storage| passes.start(storage, ScanShare::WHOLE)),
        sharing,
        reads: estimate.totals,
        rows,
        is_exact: is_count_trusted && !estimate.has_deletes,
        notes,
    })
}

impl ScanPasses {
    fn start(self: &Rc<Self>, storage: Arc<dyn Storage>, share: ScanShare) -> BatchStream {
        let passes = self.clone();
        let mut cache = DeleteFileCache::default();
        let tasks = (0..self.files.data_files.len()).filter_map(move |index| {
            let share = if passes.has_large_files {
                share.shifted(index)
            } else {
                share.has(index).then_some(ScanShare::WHOLE)?
            };
            let data_file = passes.files.data_files[index];
            passes.might_meet_cutoff(data_file).then(|| {
                let task = passes.files.task_with_deletes(data_file, &mut cache)?;
                Ok(FileScanTask { share, ..task })
            })
        });
        self.scan.clone().run(storage, tasks)
    }

    fn might_meet_cutoff(&self, data_file: EntryId) -> bool {
        let EntryRef { manifest, entry } = self.files.live.entry(data_file);
        let stats = |test: &FieldTest| self.pruner.entry_stats(manifest, entry, test);
        let cutoff = self.scan.cutoff.borrow();
        cutoff
            .as_ref()
            .is_none_or(|cutoff| cutoff.ruled_out_by(&stats).is_none())
    }
}

impl ReadEstimate {
    /// Each scanner that takes a share must hold the manifests, and load any shared delete file.
    fn pays_to_share(&self, files: &SnapshotFiles) -> bool {
        let manifests = files.live.manifests.iter();
        let entries: usize = manifests.map(|(_, manifest)| manifest.len()).sum();
        self.totals.bytes >= MIN_SHARED_BYTES
            && entries <= MAX_SHARED_ENTRIES
            && !self.has_shared_deletes
    }
}

/// Returns the data files that might match, and that the page's selection and file leave.
fn select_data_files(live: &LiveFiles, filter: &ScanFilter) -> Result<Vec<EntryId>> {
    let entry_filter = match filter {
        ScanFilter::Page { selection, .. } => live.entry_filter(selection, FileKind::Data)?,
        ScanFilter::Hints(_) => live.entry_filter(&FileSelection::default(), FileKind::Data)?,
    };
    let only_path = match filter {
        ScanFilter::Page { file, .. } => file.as_deref(),
        ScanFilter::Hints(_) => None,
    };

    let mut data_files = Vec::new();
    live.for_each(&entry_filter, |entry_id, manifest, entry| {
        if only_path.is_none_or(|path| path == manifest.file_path(entry)) {
            data_files.push(entry_id);
        }
    });
    Ok(data_files)
}

fn check_live_data_file(live: &LiveFiles, path: &str) -> Result<()> {
    if let Some(entry_id) = live.find(path) {
        let EntryRef { manifest, entry } = live.entry(entry_id);
        if manifest.content[entry] == FileContent::Data {
            return Ok(());
        }
    }
    Err(Problem::new(
        Cause::NotFound,
        "the file is not a live data file of this snapshot",
    )
    .in_file(path)
    .with_remedy("Pick a data file in Files."))
}

/// Sums the files that the scan may open, up to where it is sure to have reached its limit.
fn estimate_reads(files: &SnapshotFiles, scan: &Scan) -> Result<ReadEstimate> {
    let needs_stored_column = scan
        .columns
        .iter()
        .any(|field| !matches!(field.id, FILE | POS));
    let mut opened_data_files = Vec::new();
    let mut attached = AttachedDeletes::default();
    let mut has_shared_deletes = false;
    let mut certain_rows = 0_u64;

    for data_file in &files.data_files {
        let deletes = files.deletes_for_data_file(*data_file)?;
        let trusted_count = if files.is_count_trusted {
            files.record_count(*data_file)
        } else {
            None
        };
        let has_equality_deletes = deletes.equalities.iter().any(|run| !run.is_empty());
        has_shared_deletes |= has_equality_deletes || !deletes.partition_positions.is_empty();
        if needs_stored_column || trusted_count.is_none() || has_equality_deletes {
            opened_data_files.push(*data_file);
        }
        if deletes.runs().iter().all(Range::is_empty) {
            certain_rows = certain_rows.saturating_add(trusted_count.unwrap_or(0));
        }
        attached.add(&deletes);

        if scan.limit.is_some_and(|limit| certain_rows >= limit) {
            break;
        }
    }

    let delete_files = files.delete_files_in(attached.runs());
    Ok(ReadEstimate {
        has_deletes: attached.runs().next().is_some(),
        has_shared_deletes,
        totals: files.read_totals(opened_data_files.into_iter().chain(delete_files)),
    })
}

/// Returns the most rows that the scan gives, or `None` if the entries' counts cannot be summed.
fn max_rows(files: &SnapshotFiles, scan: &Scan) -> Option<u64> {
    let mut rows = 0_u64;
    for data_file in &files.data_files {
        rows = rows.checked_add(files.record_count(*data_file)?)?;
    }
    Some(rows.min(scan.limit.unwrap_or(rows)))
}

fn duplicate_file_note(files: &SnapshotFiles) -> Option<String> {
    let path = files.first_duplicate_path()?;
    Some(format!(
        "The snapshot lists {} more than once, which the spec forbids. The file's rows are read \
         each time, as engines do.",
        file_name(path)
    ))
}

fn name_mapping_note(scan: &Scan) -> Option<String> {
    let FieldIds::Stored(Ok(Some(mapping))) = &*scan.field_ids else {
        return None;
    };
    if name_mapping::matches_schema(mapping, &scan.schema) {
        return None;
    }
    Some(format!(
        "The table's {} does not match the schema. In files without field ids, the columns that \
         the mapping omits are read as null.",
        name_mapping::PROPERTY
    ))
}
