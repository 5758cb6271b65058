//! Words the checks on what piles up when a table is not looked after.

use icesonde_core::Result;
use icesonde_core::amount::share;
use icesonde_core::units::{bytes, count, counted, percent};
use icesonde_maintenance::checks::context::CheckContext;
use icesonde_maintenance::checks::metadata_growth::{
    LARGE_METADATA_BYTES, LARGE_WASTE, MIN_MANIFESTS_SAVED, MIN_STALE_SNAPSHOTS, ManifestCount,
    StaleSnapshots, has_too_many_orphans, plan_default_expiry,
};
use icesonde_maintenance::context::SnapshotContext;
use icesonde_maintenance::expire_snapshots::Expiry;
use icesonde_maintenance::storage_breakdown::{DEFAULT_GUARD_MS, ObjectUse, StorageBreakdown};
use icesonde_maintenance::{expire_snapshots, safeguards};
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::{Finding, Severity};

use super::finding::{
    CheckOutcome, EVIDENCE_ROWS, blank_finding, found, heaviest, passed, unchecked,
};
use crate::ages::{long_age, short_age};
use crate::blocks::small_table;
use crate::cells::{TableCells, listed_file_cells, manifest_cell};
use crate::facts::facts;
use crate::notes::doubt_text;
use crate::statements::cleanup;
use crate::statements::writer::note_only;

/// Looks for many more manifests than the snapshot's entries need.
pub(super) fn too_many_manifests(context: &CheckContext) -> Result<CheckOutcome> {
    let snapshot = context.snapshot;
    if snapshot.live.coverage.manifests.is_none() {
        return unchecked("the manifest list has not been read");
    }
    let measured = ManifestCount::measure(snapshot)?;
    let ManifestCount {
        current: all,
        after_merge: after,
        target_size: target,
        ..
    } = measured;
    let manifests = counted(all.files, "manifest");
    if !measured.is_fault() {
        return passed(format!("{manifests}, which would fit in {}", count(after)));
    }

    let smallest = heaviest(snapshot.manifest_list.iter().collect(), |file| {
        u64::MAX - file.manifest_length.unwrap_or(0)
    });
    let rows = smallest.into_iter().map(|file| {
        let size = Cell::or_missing(file.manifest_length, Cell::Bytes);
        [manifest_cell(&file.manifest_path), size]
    });
    found(Finding {
        title: format!("{manifests} could be merged into {}", count(after)),
        cause:
            "Each commit adds a manifest, and fast appends never merge manifests. A query has to \
             read the manifests before it reads any data."
                .to_owned(),
        inputs: facts(vec![
            ("Manifests", Cell::Count(all.files)),
            ("Total manifest size", Cell::Bytes(all.bytes)),
            ("Target manifest size", Cell::Bytes(target)),
        ]),
        threshold: format!(
            "Merging would remove at least {MIN_MANIFESTS_SAVED} manifests, and at least 75% of \
             all manifests."
        ),
        gain: format!(
            "Planning a full scan reads at most {} instead of {}.",
            counted(after, "manifest"),
            count(all.files)
        ),
        saved_bytes: context.open_cost(all.files - after),
        evidence: small_table(["Manifest", "Size"], rows),
        is_routine: true,
        statements: cleanup::rewrite_manifests(snapshot, &measured.mergeable_specs),
        ..blank_finding(Severity::Slow)
    })
}

/// Looks for snapshots that are old enough to expire, and are many or hold much data.
pub(super) fn stale_snapshots(context: &CheckContext) -> Result<CheckOutcome> {
    let snapshot = context.snapshot;
    let measured = StaleSnapshots::measure(snapshot)?;
    let expiry = &measured.expiry;
    let age = long_age(expiry.max_age_ms);
    let stale = counted(expiry.expired_count(), "snapshot");
    let Some(is_fault) = measured.is_fault() else {
        return unchecked(&format!(
            "{stale} could expire, but every snapshot must be read to know how much storage that \
             frees"
        ));
    };
    if !is_fault {
        return passed(format!(
            "{stale} could expire with a max snapshot age of {age}"
        ));
    }

    let snapshots = expiry.retentions.len() as u64;
    let older = expiry.older_count(&snapshot.table.metadata);
    let replaced_data = Cell::or_missing(measured.replaced_bytes(), Cell::Bytes);
    let freed = measured
        .freed
        .as_ref()
        .map(expire_snapshots::FreedFiles::total);
    let gain = match freed {
        Some(freed) => format!(
            "Expiring the snapshots frees {} in {}, which is {} of the storage that all snapshots \
             use.",
            bytes(freed.bytes),
            counted(freed.files, "file"),
            percent(share(freed.bytes, measured.stored_bytes))
        ),
        None => format!(
            "Expiring the snapshots leaves {}. How much storage that frees is known once every \
             snapshot has been read.",
            counted(snapshots - expiry.expired_count(), "snapshot")
        ),
    };
    let finding = Finding {
        title: format!("{stale} can expire"),
        cause: "Snapshots expire only when a job runs expire_snapshots. Until then, every file \
            that any snapshot references stays in storage."
            .to_owned(),
        inputs: facts(vec![
            ("Snapshots", Cell::Count(snapshots)),
            ("Max snapshot age", Cell::Text(age)),
            ("Older than max age", Cell::Count(older)),
            ("Snapshots to expire", Cell::Count(expiry.expired_count())),
            ("Data freed by expiry", replaced_data),
        ]),
        threshold: format!(
            "{MIN_STALE_SNAPSHOTS} or more snapshots could expire, or the data that only expirable \
             snapshots reference reaches 20% of all bytes, or {}.",
            bytes(LARGE_WASTE.bytes)
        ),
        gain,
        saved_bytes: freed.map_or(expiry.max_metadata_bytes_saved(snapshot), |freed| {
            freed.bytes
        }),
        ..blank_finding(Severity::Waste)
    };
    found(with_expiry_as_fix(finding, snapshot, expiry))
}

/// Looks for a metadata file that is large enough to slow every query and commit.
pub(super) fn bloated_metadata(context: &CheckContext) -> Result<CheckOutcome> {
    let snapshot = context.snapshot;
    let metadata = &snapshot.table.metadata;
    let size = snapshot.table.metadata_bytes.len() as u64;
    if size < LARGE_METADATA_BYTES {
        return passed(bytes(size));
    }

    let logged_versions = metadata.metadata_log.len() as u64;
    let mut finding = Finding {
        title: format!("The metadata file is {}", bytes(size)),
        cause:
            "Every query reads the whole metadata file, and every commit writes a new copy. The \
             file grows with each snapshot and each schema."
                .to_owned(),
        inputs: facts(vec![
            ("Metadata file", Cell::Bytes(size)),
            ("Snapshots", Cell::Count(metadata.snapshots().len() as u64)),
            ("Schemas", Cell::Count(metadata.schemas.len() as u64)),
            ("Metadata log entries", Cell::Count(logged_versions)),
        ]),
        threshold: format!(
            "The metadata file is {} or larger.",
            bytes(LARGE_METADATA_BYTES)
        ),
        ..blank_finding(Severity::Slow)
    };
    match plan_default_expiry(snapshot) {
        Ok(expiry) if expiry.expired_count() > 0 => {
            finding.saved_bytes = expiry.max_metadata_bytes_saved(snapshot);
            finding.gain = format!(
                "Expiring {} shrinks the metadata file by up to {}.",
                counted(expiry.expired_count(), "snapshot"),
                bytes(finding.saved_bytes)
            );
            found(with_expiry_as_fix(finding, snapshot, &expiry))
        }
        _ => {
            finding.gain =
                "No snapshot can expire under the table's settings. The metadata file shrinks only \
                 with a shorter history, fewer commits or fewer schemas."
                    .to_owned();
            let note = "To get the SQL, open Snapshot expiry and choose the age and number of \
                snapshots to keep.";
            finding.statements = note_only(snapshot, note);
            found(finding)
        }
    }
}

/// Gives a finding an expiry's statements and controls, and its oldest snapshots as evidence.
fn with_expiry_as_fix(finding: Finding, context: &SnapshotContext, expiry: &Expiry) -> Finding {
    let table = context.table;
    let oldest = expiry
        .expired_snapshots(&table.metadata)
        .take(EVIDENCE_ROWS);
    let rows = oldest.map(|snapshot| {
        [
            table.snapshot_cell(Some(snapshot.snapshot_id)),
            Cell::Time(snapshot.timestamp_ms),
        ]
    });
    Finding {
        evidence: small_table(["Snapshot", "Committed (UTC)"], rows),
        is_routine: safeguards::expiry_refusal(context).is_none(),
        statements: cleanup::expire(context, expiry),
        options: vec![("age".to_owned(), short_age(expiry.max_age_ms))],
        ..finding
    }
}

/// Looks for old files under the table's location that no snapshot names.
pub(super) fn orphans(context: &CheckContext) -> Result<CheckOutcome> {
    let snapshot = context.snapshot;
    expire_snapshots::check_gc_enabled(snapshot.table)?;
    if let Some(reason) = safeguards::nessie_refusal(snapshot) {
        return Err(reason);
    }
    let listing = match &snapshot.collected.listing {
        None => return unchecked("the table location has not been listed"),
        Some(Err(_)) => return unchecked("the table location cannot be listed"),
        Some(Ok(listing)) => listing,
    };
    if !listing.reachable.unread.is_empty() {
        return unchecked("a manifest or a manifest list could not be read");
    }
    if listing.foreign_metadata.is_some() {
        return unchecked("another table shares the table location");
    }

    let breakdown = StorageBreakdown::new(snapshot, listing.clone(), DEFAULT_GUARD_MS);
    let orphans = breakdown.amount(ObjectUse::Orphan);
    if !has_too_many_orphans(&breakdown) {
        return passed(orphans.describe("possible orphan file"));
    }

    let stored = breakdown.total();
    let doubts = breakdown.doubts(snapshot);
    let mut causes = vec![
        "No snapshot references these files. Orphan files are left by failed writes, or are old \
         metadata files. Another table or tool may still use them, so check before you delete \
         them.",
    ];
    causes.extend(doubts.iter().copied().map(doubt_text));
    let candidates = breakdown.objects_with_use(ObjectUse::Orphan).collect();
    let largest = heaviest(candidates, |file| file.size.unwrap_or(0));
    let rows = largest.into_iter().map(listed_file_cells);
    found(Finding {
        title: counted(orphans.files, "possible orphan file"),
        cause: causes.join(" "),
        inputs: facts(vec![
            ("In table location", Cell::Bytes(stored.bytes)),
            ("Orphan candidates", Cell::Bytes(orphans.bytes)),
            ("Modified before (UTC)", Cell::Time(breakdown.cutoff_ms)),
        ]),
        threshold: format!(
            "Unreferenced files older than {} reach 5% of the bytes in the table location, or {} \
             files, or {}.",
            long_age(DEFAULT_GUARD_MS),
            count(LARGE_WASTE.files),
            bytes(LARGE_WASTE.bytes)
        ),
        gain: format!(
            "Removing these files frees {}, which is {} of the table location.",
            bytes(orphans.bytes),
            percent(share(orphans.bytes, stored.bytes))
        ),
        saved_bytes: orphans.bytes,
        evidence: small_table(["File", "Size", "Modified (UTC)"], rows),
        is_routine: doubts.is_empty()
            && safeguards::deletion_refusal(snapshot, &breakdown).is_none(),
        statements: cleanup::remove_orphans(snapshot, &breakdown, DEFAULT_GUARD_MS),
        ..blank_finding(Severity::Waste)
    })
}
