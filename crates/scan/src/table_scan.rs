//! Plans a scan of a snapshot: its data files that might match, each with its deletes and its partition's values.

use std::collections::HashSet;
use std::rc::Rc;
use std::sync::Arc;

use icesonde_core::relation::{ReadTotals, ScanFilter};
use icesonde_core::selection::{FileKind, FileSelection};
use icesonde_core::{Cause, Problem, Result, SnapshotId, file_name};
use icesonde_reader::{FieldIds, Scan};
use icesonde_spec::manifest::FileContent;
use icesonde_spec::predicate::Predicate;
use icesonde_spec::reserved::{FILE, POS, row_place_fields, table_row_fields};
use icesonde_spec::schema::NestedField;
use icesonde_spec::{name_mapping, predicate};
use icesonde_table::history::stated;
use icesonde_table::pruning::Pruner;
use icesonde_table::table::Table;

use crate::delete_file_cache::DeleteFileCache;
use crate::planned_scan::PlannedScan;
use crate::snapshot_files::SnapshotFiles;

pub(crate) fn reserved_fields() -> Vec<NestedField> {
    row_place_fields()
        .into_iter()
        .chain(table_row_fields())
        .collect()
}

pub(crate) fn pruner_for(table: &Table, scan: &Scan) -> Pruner {
    Pruner::of_filter(
        table,
        predicate::BoundFilter {
            predicate: (*scan.pruning).clone(),
            unused: Vec::new(),
        },
    )
}

pub(crate) async fn plan(
    table: &Arc<Table>,
    snapshot: Option<SnapshotId>,
    scan: Rc<Scan>,
    narrowing: &ScanFilter,
) -> Result<PlannedScan> {
    let pruner = pruner_for(table, &scan);
    let (listed, mut live) = table.read_whole(snapshot, &pruner, |_| true).await?;
    let is_unfiltered = scan.row_filter == Predicate::Unknown;
    // Some writers put wrong counts in their entries, which only the summary can show.
    let summed = snapshot.and_then(|id| stated(table.metadata.snapshot(id)?).record_count);
    let is_count_trusted =
        is_unfiltered && summed.is_none_or(|summed| summed == live.totals().record_count);
    live.prune(&pruner);

    let (selection, file) = match narrowing {
        ScanFilter::Page {
            selection, file, ..
        } => (selection, file.as_deref()),
        ScanFilter::Hints(_) => (&FileSelection::default(), None),
    };
    let mut data = Vec::new();
    live.for_each(
        &live.filter(selection, FileKind::Data)?,
        |place, manifest, entry| {
            data.extend(
                file.is_none_or(|path| path == manifest.file_path(entry))
                    .then_some(place),
            );
        },
    );
    if let Some(path) = file.filter(|path| {
        live.find(path).is_none_or(|place| {
            live.entry(place).0.content[place.entry as usize] != FileContent::Data
        }) && is_unfiltered
    }) {
        return Err(Problem::new(
            Cause::NotFound,
            "it is not a live data file of this snapshot",
        )
        .in_file(path)
        .remedy("Pick a data file in Files."));
    }
    let files = Rc::new(SnapshotFiles {
        is_count_trusted,
        ..SnapshotFiles::new(table, snapshot, &listed, live, data)?
    });
    let (reads, has_deletes) = files.max_reads(&scan)?;
    let rows: Option<u64> = files.data.iter().try_fold(0_u64, |sum, place| {
        sum.checked_add(files.record_count(*place)?)
    });
    let is_mismapped = matches!(&*scan.ids, FieldIds::Own(Ok(Some(mapping))) if !name_mapping::fits(mapping, &scan.schema));
    let mismapped = is_mismapped.then(|| {
        format!(
            "The table's {} does not fit its schema. In files without field ids, the columns that it misses are null.",
            name_mapping::PROPERTY
        )
    });
    let (rows, notes) = (
        rows.map(|rows| rows.min(scan.limit.unwrap_or(rows))),
        files.repeated().into_iter().chain(mismapped).collect(),
    );
    let start = move |storage| {
        let (files, mut deletes) = (files.clone(), DeleteFileCache::default());
        scan.clone().run(
            storage,
            (0..files.data.len())
                .map(move |index| files.task_with_deletes(files.data[index], &mut deletes)),
        )
    };
    Ok(PlannedScan {
        start: Box::new(start),
        reads,
        rows,
        is_exact: is_count_trusted && !has_deletes,
        notes,
    })
}

impl SnapshotFiles {
    /// Whole files, as only their footers tell how much of them a scan needs. Also, whether any of them has deletes.
    pub(crate) fn max_reads(&self, scan: &Scan) -> Result<(ReadTotals, bool)> {
        let needs_no_column = scan
            .columns
            .iter()
            .all(|field| matches!(field.id, FILE | POS));
        let (mut read, mut deletes, mut sure_rows) = (Vec::new(), HashSet::new(), 0_u64);
        for place in &self.data {
            let own = self.deletes_for_data_file(*place)?;
            let count = self.record_count(*place).filter(|_| self.is_count_trusted);
            let has_keys = own.iter().any(|delete| {
                self.live.entry(*delete).0.content[delete.entry as usize]
                    == FileContent::EqualityDeletes
            });
            read.extend((!needs_no_column || count.is_none() || has_keys).then_some(*place));
            sure_rows = sure_rows.saturating_add(count.filter(|_| own.is_empty()).unwrap_or(0));
            deletes.extend(own);
            if scan.limit.is_some_and(|limit| sure_rows >= limit) {
                break;
            }
        }
        Ok((
            self.reads(read.into_iter().chain(deletes.iter().copied())),
            !deletes.is_empty(),
        ))
    }

    pub(crate) fn repeated(&self) -> Option<String> {
        let mut seen = HashSet::new();
        let path = self
            .data
            .iter()
            .map(|place| self.live.entry(*place).0.file_path(place.entry as usize))
            .find(|path| !seen.insert(*path))?;
        Some(format!(
            "The snapshot lists {} more than once, which the spec forbids. Its rows are read each time, as engines do.",
            file_name(path)
        ))
    }
}
