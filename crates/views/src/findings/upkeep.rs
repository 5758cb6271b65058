//! Checks on what piles up when a table is not looked after.

use icesonde_core::Result;
use icesonde_core::amount::share;
use icesonde_core::units::{bytes, count, counted, percent};
use icesonde_maintenance::checks::context::CheckContext;
use icesonde_maintenance::checks::upkeep::{
    ALWAYS_ENOUGH, LEAST_MANIFESTS_SAVED, LEAST_METADATA_BYTES, LEAST_STALE, ManifestCount,
    StaleSnapshots, has_too_many_orphans, usual_expiry,
};
use icesonde_maintenance::context::SnapshotContext;
use icesonde_maintenance::expire_snapshots::Expiry;
use icesonde_maintenance::storage_breakdown::{ObjectUse, StorageBreakdown, USUAL_GUARD_MS};
use icesonde_maintenance::{expire_snapshots, safeguards};
use icesonde_protocol::cell::{Cell, CellLink};
use icesonde_protocol::diagnosis::{Finding, Severity, SmallTable};

use super::finding::{CheckOutcome, EVIDENCE_ROWS, finding, found, heaviest};
use crate::ages::{long_age, short_age};
use crate::blocks::small_table;
use crate::cells::TableCells;
use crate::notes::doubt_text;
use crate::statements::upkeep;

pub(super) fn manifests(context: &CheckContext) -> Result<CheckOutcome> {
    let snapshot = context.case;
    if snapshot.live.coverage.manifests.is_none() {
        return Ok(CheckOutcome::Unchecked(
            "the manifest list has not been read".to_owned(),
        ));
    }
    let measured = ManifestCount::measure(snapshot)?;
    let ManifestCount {
        all, after, target, ..
    } = measured;
    if !measured.is_fault() {
        return Ok(CheckOutcome::Passed(format!(
            "{}, which would fit in {}",
            counted(all.files, "manifest"),
            count(after)
        )));
    }

    let smallest = heaviest(snapshot.list.iter().collect(), |file| {
        u64::MAX - file.manifest_length.unwrap_or(0)
    })
    .into_iter();
    let rows = smallest.map(|file| {
        [
            Cell::Link(
                file.manifest_path.clone(),
                CellLink::Manifest(file.manifest_path.clone()),
            ),
            Cell::or_missing(file.manifest_length, Cell::Bytes),
        ]
    });
    found(Finding {
        gain: format!(
            "Planning a full scan reads at most {} in place of {}.",
            counted(after, "manifest"),
            count(all.files)
        ),
        effect: context.open_cost(all.files - after),
        evidence: small_table(["Manifest", "Size"], rows),
        is_routine: true,
        statements: upkeep::rewrite_manifests(snapshot, &measured.specs),
        ..finding(
            Severity::Slow,
            format!(
                "{} where {} would do",
                counted(all.files, "manifest"),
                count(after)
            ),
            "Each commit adds a manifest, and fast appends never merge them. A query reads them before it reads any data.",
            vec![
                ("Manifests", Cell::Count(all.files)),
                ("Their size", Cell::Bytes(all.bytes)),
                ("Target manifest size", Cell::Bytes(target)),
            ],
            format!(
                "Merging would save at least {LEAST_MANIFESTS_SAVED} manifests, and three quarters of them."
            ),
        )
    })
}

pub(super) fn snapshots(context: &CheckContext) -> Result<CheckOutcome> {
    let snapshot = context.case;
    let measured = StaleSnapshots::measure(snapshot)?;
    let is_fault = measured.is_fault();
    let replaced = measured.replaced_bytes();
    let StaleSnapshots {
        expiry: usual,
        freed,
        stored_bytes: stored,
    } = measured;
    let (age, stale) = (long_age(usual.age_ms), counted(usual.expired(), "snapshot"));
    match is_fault {
        Some(true) => {}
        None => {
            return Ok(CheckOutcome::Unchecked(format!(
                "{stale} could expire, but what that frees takes reading all history"
            )));
        }
        Some(false) => {
            return Ok(CheckOutcome::Passed(format!(
                "{stale} could expire at {age}"
            )));
        }
    }
    let all = freed.as_ref().map(expire_snapshots::FreedStorage::all);
    let inputs = vec![
        ("Snapshots", Cell::Count(usual.fates.len() as u64)),
        ("Past the age", Cell::Count(usual.expired())),
        ("Age kept", Cell::Text(age.clone())),
        (
            "Data that only they need",
            Cell::or_missing(replaced, Cell::Bytes),
        ),
    ];
    found(Finding {
        gain: match all {
            Some(all) => format!(
                "Expiry frees {} in {}, which is {} of all that its snapshots hold.",
                bytes(all.bytes),
                counted(all.files, "file"),
                percent(share(all.bytes, stored))
            ),
            None => format!(
                "Expiry leaves {}. What it frees is known once all history has been read.",
                counted(usual.fates.len() as u64 - usual.expired(), "snapshot")
            ),
        },
        effect: all.map_or(usual.most_saved(snapshot), |all| all.bytes),
        evidence: oldest(&usual, snapshot),
        is_routine: safeguards::against_expiry(snapshot).is_none(),
        statements: upkeep::expire(snapshot, &usual),
        options: vec![("age".to_owned(), short_age(usual.age_ms))],
        ..finding(
            Severity::Waste,
            format!("{stale} older than {age}"),
            "Nothing expires snapshots unless a job does. Until then, every file that one of them needs stays in storage.",
            inputs,
            format!(
                "{LEAST_STALE} or more snapshots could expire, or the data that only they need is a fifth of all bytes, or {}.",
                bytes(ALWAYS_ENOUGH.bytes)
            ),
        )
    })
}

pub(super) fn metadata(context: &CheckContext) -> Result<CheckOutcome> {
    let (snapshot, metadata, size) = (
        context.case,
        &context.case.table.metadata,
        context.case.table.file.len() as u64,
    );
    if size < LEAST_METADATA_BYTES {
        return Ok(CheckOutcome::Passed(bytes(size)));
    }
    let usual = usual_expiry(snapshot)
        .ok()
        .filter(|usual| usual.expired() > 0);
    let inputs = vec![
        ("Metadata file", Cell::Bytes(size)),
        ("Snapshots", Cell::Count(metadata.snapshots().len() as u64)),
        ("Schemas", Cell::Count(metadata.schemas.len() as u64)),
        (
            "Earlier versions logged",
            Cell::Count(metadata.metadata_log.len() as u64),
        ),
    ];
    let own = finding(
        Severity::Slow,
        format!("The metadata file is {}", bytes(size)),
        "Every query reads it whole, and every commit writes a new copy. It grows with each snapshot and each schema.",
        inputs,
        format!("It is {} or more.", bytes(LEAST_METADATA_BYTES)),
    );
    found(match usual {
        Some(usual) => Finding {
            gain: format!("Expiring {} takes up to {} off it.", counted(usual.expired(), "snapshot"), bytes(usual.most_saved(snapshot))),
            effect: usual.most_saved(snapshot),
            evidence: oldest(&usual, snapshot),
            is_routine: safeguards::against_expiry(snapshot).is_none(),
            statements: upkeep::expire(snapshot, &usual),
            options: vec![("age".to_owned(), short_age(usual.age_ms))],
            ..own
        },
        None => Finding {
            gain: "No snapshot can expire under the table's settings. It shrinks only with a shorter history, fewer commits or fewer schemas.".to_owned(),
            statements: crate::statements::writer::note_only(snapshot, "Choose an age and a count in Retention, which gives the statement."),
            ..own
        },
    })
}

pub(super) fn orphans(context: &CheckContext) -> Result<CheckOutcome> {
    let snapshot = context.case;
    expire_snapshots::check_gc(snapshot.table)?;
    if let Some(reason) = safeguards::against_nessie(snapshot) {
        return Err(reason);
    }
    let inventory = match &snapshot.surveys.inventory {
        None => {
            return Ok(CheckOutcome::Unchecked(
                "the location has not been listed".to_owned(),
            ));
        }
        Some(Err(_)) => {
            return Ok(CheckOutcome::Unchecked(
                "the location cannot be listed".to_owned(),
            ));
        }
        Some(Ok(one)) if !one.reachable.unread.is_empty() => {
            return Ok(CheckOutcome::Unchecked(
                "a manifest or a list could not be read".to_owned(),
            ));
        }
        Some(Ok(one)) if one.foreign_metadata.is_some() => {
            return Ok(CheckOutcome::Unchecked(
                "another table shares the location".to_owned(),
            ));
        }
        Some(Ok(inventory)) => inventory,
    };
    let breakdown = StorageBreakdown::new(snapshot, inventory.clone(), USUAL_GUARD_MS);
    let (orphans, all, doubts) = (
        breakdown.amount(ObjectUse::Orphan),
        breakdown.all(),
        breakdown.doubts(snapshot),
    );
    if !has_too_many_orphans(&breakdown) {
        return Ok(CheckOutcome::Passed(orphans.text("candidate")));
    }
    let rows = heaviest(breakdown.listed(ObjectUse::Orphan).collect(), |one| {
        one.size.unwrap_or(0)
    })
    .into_iter();
    let rows = rows.map(|one| {
        [
            Cell::Code(one.name.clone()),
            Cell::or_missing(one.size, Cell::Bytes),
            Cell::or_missing(one.modified_ms, Cell::Time),
        ]
    });
    found(Finding {
        gain: format!("Removing them frees {}, which is {} of the location.", bytes(orphans.bytes), percent(share(orphans.bytes, all.bytes))),
        effect: orphans.bytes,
        evidence: small_table(["File", "Size", "Modified (UTC)"], rows),
        is_routine: doubts.is_empty() && safeguards::against_deleting(snapshot, &breakdown).is_none(),
        statements: upkeep::remove_orphans(snapshot, &breakdown, USUAL_GUARD_MS),
        ..finding(
            Severity::Waste,
            format!("{} that no snapshot names", counted(orphans.files, "file")),
            [&["Failed writes and old metadata files leave such files. They are candidates only: another table or tool may use them."], &Vec::from_iter(doubts.iter().copied().map(doubt_text))[..]].concat().join(" "),
            vec![("Under the location", Cell::Bytes(all.bytes)), ("Candidates", Cell::Bytes(orphans.bytes)), ("Modified before (UTC)", Cell::Time(breakdown.cutoff_ms))],
            format!("Unreferenced files older than {} are 5% of the bytes, or {} files, or {}.", long_age(USUAL_GUARD_MS), count(ALWAYS_ENOUGH.files), bytes(ALWAYS_ENOUGH.bytes)),
        )
    })
}

fn oldest(expiry: &Expiry, context: &SnapshotContext) -> SmallTable {
    let expired = expiry
        .expired_snapshots(&context.table.metadata)
        .take(EVIDENCE_ROWS);
    let rows = expired.map(|snapshot| {
        [
            context.table.snapshot_cell(Some(snapshot.snapshot_id)),
            Cell::Time(snapshot.timestamp_ms),
        ]
    });
    small_table(["Snapshot", "Committed (UTC)"], rows)
}
