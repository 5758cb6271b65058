//! Dropping old partitions, expiring snapshots, and finding orphans.

use std::collections::BTreeSet;

use icesonde_core::{Cause, Problem, Result};
use icesonde_insight::maintenance::{Dropping, Expiring, Judged, UnneededFile, long_age, short_age};
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::{Amount, Block};
use icesonde_protocol::units::{bytes, count, counted, time};
use icesonde_spec::manifest::{Content, Status};
use icesonde_spec::partition::Transform;
use icesonde_spec::value_kind::ValueKind;

use super::Setting;
use super::limit::check_unencrypted;
use crate::base::Base;
use crate::deletion;
use crate::plan::{Leftovers, Origin, Plan, Work, code};
use crate::update::Update;

/// The columns whose partitions may be stretches of time.
pub(super) fn partition_sources(base: &Base) -> Vec<(String, String)> {
    let columns = base.schema().map(|schema| schema.flatten()).unwrap_or_default();
    let terms = base.metadata().partition_specs.iter().flat_map(|spec| &spec.fields).map(|field| &field.term);
    let ids = BTreeSet::from_iter(
        terms
            .filter(|term| !matches!(term.transform, Transform::Bucket(_) | Transform::Truncate(_)))
            .flat_map(|term| &term.source_ids),
    );
    let may_be_dated = |kind| matches!(kind, ValueKind::Date | ValueKind::Timestamp { .. } | ValueKind::String);
    let sources = columns
        .into_iter()
        .filter(|one| ids.contains(&one.field.id) && may_be_dated(one.field.field_type.value_kind()));
    [(String::new(), "The first dated column".to_owned())]
        .into_iter()
        .chain(sources.map(|one| (one.field.id.to_string(), one.path)))
        .collect()
}

pub(super) fn usual_age(base: &Base) -> String {
    base.version.usual_retention().map(|(age_ms, _)| short_age(age_ms)).unwrap_or_default()
}

pub(super) fn usual_count(base: &Base) -> String {
    base.version.usual_retention().map(|(_, count)| count.to_string()).unwrap_or_default()
}

pub(super) async fn drop_partitions(setting: Setting<'_>, base: &Base) -> Result<Plan> {
    check_unencrypted(base)?;
    let Dropping { column, cut, partitions, manifests, notes, statements } =
        base.version.dropping(setting.options(), &setting.target.subject, setting.progress).await?;
    let title = format!(
        "Drop the partitions of {} before {}",
        base.version.column_name(column),
        cut.to_string().trim_end_matches(" 00:00:00")
    );
    if partitions.is_empty() {
        return Ok(Plan::nothing(title, "No partition lies wholly before that date.").with(notes));
    }
    let (mut data, mut deletes, mut rows, mut unshown) = (Amount::default(), Amount::default(), 0_u64, Vec::new());
    for Judged { manifest, goes, .. } in &manifests {
        for entry in (0..manifest.len()).filter(|entry| goes[*entry]) {
            let is_data = manifest.content[entry] == Content::Data;
            if is_data { &mut data } else { &mut deletes }.add(manifest.content_size(entry));
            rows = rows.saturating_add(manifest.record_count(entry).filter(|_| is_data).unwrap_or(0));
            unshown.push(manifest.file_path(entry).to_owned());
        }
    }
    unshown.sort();
    let keeps_data = manifests.iter().any(|Judged { manifest, goes, .. }| {
        (0..manifest.len()).any(|entry| {
            !goes[entry] && manifest.content[entry] == Content::Data && manifest.status[entry] != Status::Deleted
        })
    });
    let conflict = Problem::new(Cause::Conflict, "a commit has changed these partitions since the preview");
    let plan = Plan { unshown, if_changed: Some(conflict), ..Plan::new(title, Work::RemoveFiles(manifests)) }
        .remark((!keeps_data).then_some("Every partition lies before that date, so this empties the table."))
        .stats([
            ("Partitions", count(partitions.len() as u64), format!("{} before deletes", counted(rows, "row"))),
            ("Data dropped", bytes(data.bytes), counted(data.files, "file")),
            ("Deletes dropped with it", bytes(deletes.bytes), counted(deletes.files, "file")),
        ])
        .text("A new snapshot on main leaves them out. No file is deleted, and a rollback brings them back until the earlier snapshots expire.")
        .with(notes)
        .table(["Partition", "Data files", "Size"], partitions.into_iter().map(|(label, own)| [code(label), Cell::Count(own.files), Cell::Bytes(own.bytes)]));
    Ok(plan.or_run(statements))
}

fn amount(files: &[UnneededFile]) -> Amount {
    files.iter().map(|file| file.size.unwrap_or(0)).collect()
}

pub(super) async fn expire(setting: Setting<'_>, base: &Base) -> Result<Plan> {
    const TITLE: &str = "Expire snapshots";
    let Expiring { policy, snapshots, refs, files, is_whole, note, statements } =
        base.version.expiring(setting.options(), &setting.target.subject, setting.progress).await?;
    let rule = format!("older than {} UTC, past the last {}", time(policy.older_than_ms), count(policy.retain_last));
    if snapshots.is_empty() && refs.is_empty() {
        return Ok(Plan::nothing(TITLE, format!("No snapshot is {rule} of its branch, and free of every tag."))
            .with(note.map(Block::Aside)));
    }
    let mut updates = Vec::from_iter(refs.iter().cloned().map(Update::RemoveRef));
    updates.extend((!snapshots.is_empty()).then(|| Update::RemoveSnapshots(snapshots.clone())));
    let figure = |text: fn(Amount) -> String| {
        files
            .as_ref()
            .map_or("–".to_owned(), |files| format!("{}{}", if is_whole { "" } else { "≥ " }, text(amount(files))))
    };
    let plan = Plan::updating(TITLE, updates)
        .stats([
            ("Expire", count(snapshots.len() as u64), rule),
            ("Files freed", figure(|all| count(all.files)), "that no snapshot left needs".to_owned()),
            ("Bytes freed", figure(|all| bytes(all.bytes)), "by their recorded sizes".to_owned()),
        ])
        .text("They can no longer be queried or rolled back to. The commit itself deletes no file.")
        .with(note.map(Block::Aside))
        .warn_if(
            !refs.is_empty(),
            format!("These refs are past their max-ref-age-ms, or point to nothing, and go too: {}.", refs.join(", ")),
        )
        .warn_if(
            files.is_ok() && !is_whole,
            "Some of their manifests cannot be read, so the files that only those list are not counted.",
        )
        .with(files.as_ref().err().cloned().map(Block::Problem))
        .snapshots(snapshots.iter().rev().filter_map(|id| base.metadata().snapshot(*id)));
    let files = files.unwrap_or_default();
    let mut unshown =
        Vec::from_iter(snapshots.iter().map(ToString::to_string).chain(files.iter().map(|file| file.location.clone())));
    unshown.sort();
    let later =
        "The list of freed files goes when this is closed. Remove orphans finds them again, once they are old enough.";
    let afterword = Vec::from_iter((!files.is_empty()).then(|| Block::Text(later.to_owned())));
    Ok(Plan {
        unshown,
        afterword,
        leftovers: Some(Leftovers { files, origin: Origin::Expiry(snapshots), refusal: None }),
        ..plan
    }
    .or_run(statements))
}

pub(super) async fn orphans(setting: Setting<'_>, base: &Base) -> Result<Plan> {
    const TITLE: &str = "Remove orphans";
    let (stock, store_ms) = deletion::take_stock(setting, base, setting.options()).await?;
    stock.unknowable.clone().map_or(Ok(()), Err)?;
    let orphan = |one: &icesonde_core::Listed| UnneededFile {
        location: format!("{}/{}", stock.root(), one.name),
        kind: "orphan",
        size: one.size,
    };
    let files = Vec::from_iter(stock.orphans().map(orphan));
    let refusal = match setting.catalog {
        Some(_) if !files.is_empty() && !base.version.is_moved() => {
            deletion::check(setting, base, &stock, &Vec::from_iter(stock.orphans())).await.err()
        }
        _ => stock.refusal.clone().filter(|_| stock.holds_other_table()),
    };
    let statements = stock.statements.clone().filter(|_| refusal.is_none());
    let rows = stock.orphans().map(|one| {
        [code(&one.name), Cell::or_missing(one.size, Cell::Bytes), Cell::or_missing(one.modified_ms, Cell::Time)]
    });
    let plan = Plan::new(TITLE, Work::Nothing)
        .stats([
            ("Orphans", count(files.len() as u64), format!("over {} old: from before {} UTC", long_age(stock.guard_ms), time(stock.cutoff_ms()))),
            ("Size", bytes(amount(&files).bytes), format!("under {}", stock.root())),
        ])
        .with(refusal.clone().map(Block::Problem))
        .warn_if(store_ms.is_none(), "The store does not reveal its time, so ages count back from the table's newest file. Have its CORS rule expose Date to find the rest.")
        .table(["Object", "Size", "Modified (UTC)"], rows);
    Ok(Plan { leftovers: Some(Leftovers { files, origin: Origin::Orphans, refusal }), ..plan }.or_run(statements))
}
