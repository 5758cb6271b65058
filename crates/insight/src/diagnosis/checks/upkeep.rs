//! Checks on what piles up when a table is not looked after.

use std::collections::BTreeMap;

use icesonde_core::Result;
use icesonde_protocol::cell::{Cell, Link};
use icesonde_protocol::diagnosis::{Amount, Finding, Harm, SmallTable};
use icesonde_protocol::units::{bytes, count, counted, percent};
use icesonde_spec::manifest_list::ManifestContent;

use super::{EVIDENCE_ROWS, Exam, Verdict, finding, found, worst};
use crate::diagnosis::case::{Case, share, total};
use crate::diagnosis::handoff::upkeep::{self, TRINO_LEAST_AGE_MS};
use crate::diagnosis::models::account::{Account, USUAL_GUARD_MS, Use};
use crate::diagnosis::models::expiry::{self, Expiry};
use crate::diagnosis::models::safeguards;
use crate::diagnosis::options::{long_age, property, short_age};
use crate::diagnosis::report::small_table;

const LEAST_MANIFESTS_SAVED: u64 = 100;
const LEAST_STALE: u64 = 100;
const LEAST_METADATA_BYTES: u64 = 4 << 20;
const ALWAYS_ENOUGH: Amount = Amount { files: 1000, bytes: 10 << 30 };

pub(super) fn manifests(exam: &Exam) -> Result<Verdict> {
    let case = exam.case;
    if case.live.coverage.manifests.is_none() {
        return Ok(Verdict::Unchecked("the manifest list has not been read".to_owned()));
    }
    let target = property(case.table, "commit.manifest.target-size-bytes")?.unwrap_or(8_u64 << 20).max(1);
    let mut kinds = BTreeMap::<_, Amount>::new();
    for file in case.list.iter() {
        kinds
            .entry((file.partition_spec_id.unwrap_or(0), file.content == ManifestContent::Data))
            .or_default()
            .add(file.manifest_length.unwrap_or(0));
    }
    let needed = |amount: &Amount| amount.bytes.div_ceil(target).clamp(1, amount.files);
    let (all, after) = (kinds.values().copied().sum::<Amount>(), total(kinds.values().map(needed)));
    if all.files - after < LEAST_MANIFESTS_SAVED.max(after * 3) {
        return Ok(Verdict::Clear(format!("{}, which would fit in {}", counted(all.files, "manifest"), count(after))));
    }
    let mut specs: Vec<_> =
        kinds.iter().filter(|(_, amount)| needed(amount) < amount.files).map(|((spec, _), _)| *spec).collect();
    specs.dedup();
    let smallest = worst(case.list.iter().collect(), |file| u64::MAX - file.manifest_length.unwrap_or(0)).into_iter();
    let rows = smallest.map(|file| {
        [
            Cell::Link(file.manifest_path.clone(), Link::Manifest(file.manifest_path.clone())),
            Cell::or_missing(file.manifest_length, Cell::Bytes),
        ]
    });
    found(Finding {
        gain: format!(
            "Planning a full scan reads at most {} in place of {}.",
            counted(after, "manifest"),
            count(all.files)
        ),
        effect: exam.open_cost(all.files - after),
        evidence: small_table(["Manifest", "Size"], rows),
        is_routine: true,
        statements: upkeep::rewrite_manifests(case, &specs),
        ..finding(
            Harm::Slow,
            format!("{} where {} would do", counted(all.files, "manifest"), count(after)),
            "Each commit adds a manifest, and fast appends never merge them. A query reads them before it reads any data.",
            vec![
                ("Manifests", Cell::Count(all.files)),
                ("Their size", Cell::Bytes(all.bytes)),
                ("Target manifest size", Cell::Bytes(target)),
            ],
            format!("Merging would save at least {LEAST_MANIFESTS_SAVED} manifests, and three quarters of them."),
        )
    })
}

/// Under the table's own settings. Where it sets no age, one that every engine accepts.
fn usual_expiry(case: &Case) -> Result<Expiry> {
    let (age_ms, count) = expiry::own_settings(case.table)?;
    Expiry::new(case, age_ms.unwrap_or(TRINO_LEAST_AGE_MS), count)
}

impl Expiry {
    /// Of the metadata file, if all of it were snapshots.
    fn most_saved(&self, case: &Case) -> u64 {
        (case.table.file.len() as f64 * share(self.expired(), self.fates.len() as u64)) as u64
    }

    fn oldest(&self, case: &Case) -> SmallTable {
        let expired = case.table.metadata.snapshots().iter().zip(&self.fates).filter(|(_, fate)| !fate.is_retained());
        let rows = expired
            .take(EVIDENCE_ROWS)
            .map(|(one, _)| [case.table.snapshot_cell(Some(one.snapshot_id)), Cell::Time(one.timestamp_ms)]);
        small_table(["Snapshot", "Committed (UTC)"], rows)
    }
}

pub(super) fn snapshots(exam: &Exam) -> Result<Verdict> {
    let (case, usual) = (exam.case, usual_expiry(exam.case)?);
    let (age, stale) = (long_age(usual.age_ms), counted(usual.expired(), "snapshot"));
    let reachable = case.surveys.whole_history();
    let freed = reachable.map(|reachable| expiry::freed(reachable, &usual.fates)).transpose()?;
    let stored = total(reachable.iter().flat_map(|all| all.objects.values()).filter_map(|object| object.size));
    let replaced = freed.as_ref().map(|freed| total([freed.data.bytes, freed.deletes.bytes]));
    let is_wasteful = replaced.map(|replaced| share(replaced, stored) >= 0.2 || replaced >= ALWAYS_ENOUGH.bytes);
    match is_wasteful {
        _ if usual.expired() >= LEAST_STALE => {}
        Some(true) => {}
        None if usual.expired() > 0 => {
            return Ok(Verdict::Unchecked(format!(
                "{stale} could expire, but what that frees takes reading all history"
            )));
        }
        _ => return Ok(Verdict::Clear(format!("{stale} could expire at {age}"))),
    }
    let all = freed.as_ref().map(expiry::Freed::all);
    let inputs = vec![
        ("Snapshots", Cell::Count(usual.fates.len() as u64)),
        ("Past the age", Cell::Count(usual.expired())),
        ("Age kept", Cell::Text(age.clone())),
        ("Data that only they need", Cell::or_missing(replaced, Cell::Bytes)),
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
        effect: all.map_or(usual.most_saved(case), |all| all.bytes),
        evidence: usual.oldest(case),
        is_routine: safeguards::against_expiry(case).is_none(),
        statements: upkeep::expire(case, &usual),
        options: vec![("age".to_owned(), short_age(usual.age_ms))],
        ..finding(
            Harm::Waste,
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

pub(super) fn metadata(exam: &Exam) -> Result<Verdict> {
    let (case, metadata, size) = (exam.case, &exam.case.table.metadata, exam.case.table.file.len() as u64);
    if size < LEAST_METADATA_BYTES {
        return Ok(Verdict::Clear(bytes(size)));
    }
    let usual = usual_expiry(case).ok().filter(|usual| usual.expired() > 0);
    let inputs = vec![
        ("Metadata file", Cell::Bytes(size)),
        ("Snapshots", Cell::Count(metadata.snapshots().len() as u64)),
        ("Schemas", Cell::Count(metadata.schemas.len() as u64)),
        ("Earlier versions logged", Cell::Count(metadata.metadata_log.len() as u64)),
    ];
    let own = finding(
        Harm::Slow,
        format!("The metadata file is {}", bytes(size)),
        "Every query reads it whole, and every commit writes a new copy. It grows with each snapshot and each schema.",
        inputs,
        format!("It is {} or more.", bytes(LEAST_METADATA_BYTES)),
    );
    found(match usual {
        Some(usual) => Finding {
            gain: format!("Expiring {} takes up to {} off it.", counted(usual.expired(), "snapshot"), bytes(usual.most_saved(case))),
            effect: usual.most_saved(case),
            evidence: usual.oldest(case),
            is_routine: safeguards::against_expiry(case).is_none(),
            statements: upkeep::expire(case, &usual),
            options: vec![("age".to_owned(), short_age(usual.age_ms))],
            ..own
        },
        None => Finding {
            gain: "No snapshot can expire under the table's settings. It shrinks only with a shorter history, fewer commits or fewer schemas.".to_owned(),
            statements: crate::diagnosis::handoff::advice(case, "Choose an age and a count in Retention, which gives the statement."),
            ..own
        },
    })
}

pub(super) fn orphans(exam: &Exam) -> Result<Verdict> {
    let case = exam.case;
    expiry::check_gc(case.table)?;
    if let Some(reason) = safeguards::against_nessie(case) {
        return Err(reason);
    }
    let inventory = match &case.surveys.inventory {
        None => return Ok(Verdict::Unchecked("the location has not been listed".to_owned())),
        Some(Err(_)) => return Ok(Verdict::Unchecked("the location cannot be listed".to_owned())),
        Some(Ok(one)) if !one.reachable.unread.is_empty() => {
            return Ok(Verdict::Unchecked("a manifest or a list could not be read".to_owned()));
        }
        Some(Ok(one)) if one.foreign_metadata.is_some() => {
            return Ok(Verdict::Unchecked("another table shares the location".to_owned()));
        }
        Some(Ok(inventory)) => inventory,
    };
    let account = Account::new(case, inventory.clone(), USUAL_GUARD_MS);
    let (orphans, all, doubts) = (account.amount(Use::Orphan), account.all(), account.doubts(case));
    if share(orphans.bytes, all.bytes) < 0.05
        && orphans.files < ALWAYS_ENOUGH.files
        && orphans.bytes < ALWAYS_ENOUGH.bytes
    {
        return Ok(Verdict::Clear(orphans.text("candidate")));
    }
    let rows = worst(account.listed(Use::Orphan).collect(), |one| one.size.unwrap_or(0)).into_iter();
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
        is_routine: doubts.is_empty() && safeguards::against_deleting(case, &account).is_none(),
        statements: upkeep::remove_orphans(case, &account, USUAL_GUARD_MS),
        ..finding(
            Harm::Waste,
            format!("{} that no snapshot names", counted(orphans.files, "file")),
            [&["Failed writes and old metadata files leave such files. They are candidates only: another table or tool may use them."], &doubts[..]].concat().join(" "),
            vec![("Under the location", Cell::Bytes(all.bytes)), ("Candidates", Cell::Bytes(orphans.bytes)), ("Modified before (UTC)", Cell::Time(account.cutoff_ms))],
            format!("Unreferenced files older than {} are 5% of the bytes, or {} files, or {}.", long_age(USUAL_GUARD_MS), count(ALWAYS_ENOUGH.files), bytes(ALWAYS_ENOUGH.bytes)),
        )
    })
}
