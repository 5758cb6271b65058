//! Words the checks on delete files.

use icesonde_core::Result;
use icesonde_core::amount::{Amount, saturating_sum, share};
use icesonde_core::units::{bytes, count, counted};
use icesonde_maintenance::checks::context::CheckContext;
use icesonde_maintenance::checks::deletes::{
    DanglingDeletes, DeleteLoad, MIN_DANGLING_FILES, MIN_DELETES_PER_FILE,
};
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::{Finding, Severity};

use super::files::{TRINO_DIFFERS, rewrite_facts};
use super::finding::{CheckOutcome, blank_finding, found, heaviest, passed};
use crate::blocks::small_table;
use crate::cells::{file_partition_cell, partition_cell};
use crate::facts::facts;
use crate::files::content_size;
use crate::statements::cleanup;
use crate::statements::compaction::Compaction;
use crate::statements::rewrite::clear_deletes;

/// The option of the Deletes view that chooses whose deletes are cleared.
pub(crate) const PARTITIONS_OPTION: &str = "clear";
/// Its value for the partitions that pass the finding's threshold.
pub(crate) const HEAVY_PARTITIONS: &str = "heavy";

/// Looks for partitions in which delete files make reads much slower.
pub(super) fn delete_load(context: &CheckContext) -> Result<CheckOutcome> {
    let snapshot = context.snapshot;
    let DeleteLoad {
        partitions,
        heavy_partitions: heavy,
        max_per_data_file: most_per_file,
    } = DeleteLoad::measure(context)?;
    if heavy.is_empty() {
        let most = counted(most_per_file, "delete file");
        return passed(format!("at most {most} per data file"));
    }

    let compaction = Compaction::for_deletes(snapshot, &heavy)?;
    let rewritten = compaction.plan.rewritten();
    let applied: Amount = heavy.iter().map(|(_, cost)| cost.applied).sum();
    let with_deletes: Amount = partitions.iter().map(|(_, cost)| cost.with_deletes).sum();
    let most_records = partitions
        .iter()
        .map(|(_, cost)| share(cost.delete_rows(), cost.rows))
        .fold(0.0, f64::max);
    let inputs = [
        ("Data files with deletes", Cell::Count(with_deletes.files)),
        ("Max delete files per data file", Cell::Count(most_per_file)),
        ("Max delete records per row", Cell::Share(most_records)),
        ("Files rewritten", Cell::Count(rewritten.files)),
    ];

    let heavy_count = counted(heavy.len() as u64, "partition");
    let worst = heaviest(heavy, |(_, cost)| cost.applied.files);
    let rows = worst.into_iter().map(|(partition, cost)| {
        [
            partition_cell(&snapshot.live, *partition),
            Cell::Count(cost.distinct.files()),
            Cell::Count(cost.max_per_data_file),
            Cell::share(cost.delete_rows(), cost.rows),
            Cell::Ratio(cost.amplification()),
        ]
    });
    let titles = [
        "Partition",
        "Delete files",
        "Max per data file",
        "Delete records per row",
        "Read amplification",
    ];
    found(Finding {
        title: format!("Delete files slow down reads in {heavy_count}"),
        cause:
            "A query loads every delete file that applies to a data file, and reads the deleted \
             rows only to discard them."
                .to_owned(),
        inputs: facts(inputs.into_iter().chain(rewrite_facts(&compaction))),
        threshold: format!(
            "In a partition, {MIN_DELETES_PER_FILE} or more delete files apply to one data file, \
             or there is at least one delete record for every ten rows."
        ),
        gain: format!(
            "Rewriting {} ({}) saves a full scan up to {} ({}). {TRINO_DIFFERS}",
            counted(rewritten.files, "file"),
            bytes(rewritten.bytes),
            counted(applied.files, "delete file read"),
            bytes(applied.bytes),
        ),
        saved_bytes: saturating_sum([applied.bytes, context.open_cost(applied.files)]),
        evidence: small_table(titles, rows),
        is_routine: true,
        options: vec![(PARTITIONS_OPTION.to_owned(), HEAVY_PARTITIONS.to_owned())],
        statements: clear_deletes(&compaction.request, snapshot),
        ..blank_finding(Severity::Slow)
    })
}

/// Looks for delete files that apply to no live data file.
pub(super) fn dangling_deletes(context: &CheckContext) -> Result<CheckOutcome> {
    let snapshot = context.snapshot;
    let delete_files = snapshot.delete_costs()?.delete_files().len() as u64;
    let dangling = DanglingDeletes::find(snapshot)?;
    let amount = dangling.amount;
    if !dangling.is_fault() {
        return passed(format!(
            "{} of {}",
            count(amount.files),
            counted(delete_files, "delete file")
        ));
    }

    let live = &snapshot.live;
    let statements = cleanup::remove_dangling(snapshot, &dangling);
    let largest = heaviest(dangling.files, |file| content_size(live, *file));
    let rows = largest.into_iter().map(|file| {
        [
            Cell::file(live.path(file)),
            file_partition_cell(live, file),
            Cell::Bytes(content_size(live, file)),
        ]
    });
    found(Finding {
        title: counted(amount.files, "dangling delete file"),
        cause: "These delete files are still listed in the snapshot, but the data files that they \
            applied to have been rewritten or removed."
            .to_owned(),
        inputs: facts(vec![
            ("Delete files", Cell::Count(delete_files)),
            ("Dangling delete files", Cell::Count(amount.files)),
            ("Size of dangling files", Cell::Bytes(amount.bytes)),
        ]),
        threshold: format!("{MIN_DANGLING_FILES} or more delete files apply to no live data file."),
        gain: format!(
            "Query planning no longer has to consider {}, and expiring snapshots later frees {}.",
            counted(amount.files, "file"),
            bytes(amount.bytes)
        ),
        saved_bytes: amount.bytes,
        evidence: small_table(["File", "Partition", "Size"], rows),
        is_routine: true,
        statements,
        ..blank_finding(Severity::Waste)
    })
}
