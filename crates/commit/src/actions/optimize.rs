//! Changes that leave every row as it is.

use std::collections::BTreeSet;

use icesonde_core::{Cause, Problem, Result, file_name};
use icesonde_insight::maintenance::{Group, Options, Place, Strategy, Within};
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::Block;
use icesonde_protocol::units::{bytes, count, counted};
use icesonde_spec::manifest_list::ManifestContent;
use icesonde_spec::partition::{SortField, Transform};
use icesonde_spec::predicate::Purpose;

use super::limit::check_unencrypted;
use super::{Setting, partitioning, properties};
use crate::bad_input;
use crate::base::Base;
use crate::data::ordering::{MAX_Z_COLUMNS, Order, SortKey};
use crate::data::{check_data_files, check_delete_files, check_writable};
use crate::edit::{Edit, Guard, Operation};
use crate::plan::{Plan, code};
use crate::tasks::regrouping::Regrouping;
use crate::tasks::rewrite::{Figures, Rewrite};
use crate::words::{Words, tokens};

const TARGET: &str = "target-file-size-bytes";
const PLANNER_OPTIONS: [&str; 7] = [
    "min-file-size-bytes",
    "max-file-size-bytes",
    "min-input-files",
    "delete-file-threshold",
    "delete-ratio-threshold",
    "max-file-group-size-bytes",
    "rewrite-all",
];
/// A smaller target would write a file for every few rows.
const LEAST_TARGET: u64 = 4 << 10;
/// Their entries are sorted in memory.
const MAX_MANIFEST_BYTES: u64 = 64 << 20;
const USUAL_MANIFEST_BYTES: u64 = 8 << 20;

fn typed_keys(text: &str, base: &Base) -> Result<Vec<SortField>> {
    let key = |item: Words| {
        let (term, mut rest) = ["asc", "desc", "nulls"]
            .into_iter()
            .find_map(|word| {
                let (term, _) = item.split_at_keyword(word).filter(|(term, _)| !term.is_empty())?;
                Some((term, Words(&item.0[term.0.len()..])))
            })
            .unwrap_or((item, Words(&[])));
        let is_descending = !rest.take("asc") && rest.take("desc");
        let has_nulls_last = rest.take("nulls last") || !rest.take("nulls first") && is_descending;
        match (partitioning::first(&term.text(), base.schema()?)?.fields.pop(), rest.is_empty()) {
            (Some(field), true) => Ok(SortField {
                term: field.term,
                direction: if is_descending { "desc" } else { "asc" }.to_owned(),
                null_order: if has_nulls_last { "nulls-last" } else { "nulls-first" }.to_owned(),
            }),
            _ => Err(bad_input(format!("{} is not a sort key", item.text()))
                .remedy("Write them as region, ts desc nulls last.")),
        }
    };
    Words(&tokens(text)?).items().into_iter().map(key).collect()
}

/// A kind that does not sort keeps the rows in the table's own order.
fn strategy(setting: Setting, base: &Base) -> Result<(&'static str, Strategy, Option<Order>)> {
    let fields = typed_keys(setting.options().text("by").unwrap_or_default(), base)?;
    let keys = Vec::from_iter(fields.iter().map(SortKey::of));
    let ids = Vec::from_iter(keys.iter().flat_map(|key| key.term.source_ids.clone()));
    let own_order = Order::of_table(base.metadata());
    let order = |keys, is_interleaved| Some(Order { keys, is_interleaved, sort_order_id: None });
    Ok(match setting.text("kind").unwrap_or("minor") {
        "sort" if keys.is_empty() && own_order.is_none() => {
            return Err(bad_input("the table has no sort order of its own").remedy("Give the columns to sort by."));
        }
        "sort" if keys.is_empty() => ("Sort by the table's order", Strategy::Sort(fields), own_order),
        "sort" => ("Sort", Strategy::Sort(fields), order(keys, false)),
        "z-order" => {
            let is_plain = keys.iter().all(|key| key.term.transform == Transform::Identity && !key.is_descending);
            if !is_plain || !(2..=MAX_Z_COLUMNS).contains(&BTreeSet::from_iter(&ids).len()) || ids.len() > MAX_Z_COLUMNS
            {
                return Err(bad_input(format!("z-order takes 2 to {MAX_Z_COLUMNS} bare columns"))
                    .remedy("Give them under By, as in customer_id, ts."));
            }
            ("Z-order", Strategy::ZOrder(ids), order(keys, true))
        }
        "minor" | "major" | "full" | "bin-pack" if !keys.is_empty() => {
            return Err(bad_input("this kind does not sort").remedy("Clear By, or choose sort or z-order."));
        }
        "minor" => ("Minor optimising", Strategy::Minor, own_order),
        "major" => ("Major optimising", Strategy::Major, own_order),
        "full" => ("Full optimising", Strategy::Full, own_order),
        "bin-pack" => ("Bin-pack", Strategy::BinPack, own_order),
        _ => return Err(bad_input("the kind is not minor, major, full, bin-pack, sort or z-order")),
    })
}

/// Under the names of Iceberg's planner.
fn planner_options(setting: Setting, strategy: &Strategy) -> Result<Vec<(String, String)>> {
    let own = properties::parse(setting.options().text("options").unwrap_or_default())?;
    if let Some(unknown) =
        own.keys().find(|name| !PLANNER_OPTIONS.contains(&&***name) || !matches!(strategy, Strategy::BinPack))
    {
        return Err(bad_input(format!("{unknown} is not an option of this kind"))
            .remedy(format!("Only bin-pack has options: {}.", PLANNER_OPTIONS.join(", "))));
    }
    match setting.options().size("target")? {
        Some(..LEAST_TARGET) => Err(bad_input(format!("the target size is under {}", bytes(LEAST_TARGET)))
            .remedy("Give a size such as 128 MB.")),
        target => Ok(own.into_iter().chain(target.map(|size| (TARGET.to_owned(), size.to_string()))).collect()),
    }
}

pub(super) async fn optimize(setting: Setting<'_>, base: &Base) -> Result<Plan> {
    let ((title, strategy, order), text) =
        (strategy(setting, base)?, |name| setting.options().text(name).unwrap_or_default());
    let (options, filter) =
        (planner_options(setting, &strategy)?, base.version.filter(Purpose::Pruning, text("where"))?);
    if let Some(unused) = filter.unused.first() {
        return Err(bad_input(format!("{unused} rules out no partition"))
            .remedy("Compare bare columns with values, or list the partitions."));
    }
    let labels = Vec::from_iter(text("partitions").lines().map(str::trim).filter(|line| !line.is_empty()));
    let contents = base.version.contents(setting.progress).await?;
    contents.check_distinct()?;
    let moves_rows = setting.options().choice("older-specs", &["auto", "move"])? == "move";
    let kept_specs = if moves_rows { Vec::new() } else { base.version.specs_to_keep(&contents) };
    let within = Within { labels: &labels, predicate: filter.predicate, kept_specs: &kept_specs };
    let chosen = base.version.optimizing(&strategy, within, Options(&options), &setting.target.subject)?;
    if chosen.groups.is_empty() && chosen.dangling.is_empty() {
        return Ok(Plan::nothing(
            title,
            format!("With a target of {}, this kind finds nothing to do in these partitions.", bytes(chosen.target)),
        ));
    }
    let rewrite = Rewrite {
        contents: contents.clone(),
        groups: chosen.groups,
        dangling: chosen.dangling,
        target: chosen.target,
        order,
    };
    let (mut rows, mut taken) = (Vec::new(), Vec::new());
    for group in &rewrite.groups {
        let own = Vec::from_iter(group.rewritten.iter().chain(&group.repositioned).copied());
        let counts = [group.rewritten.len() as u64, rewrite.outputs(group)?.files, group.repositioned.len() as u64];
        let [rewritten, outputs, repositioned] = counts.map(Cell::Count);
        rows.push([code(&group.label), rewritten, outputs, repositioned, Cell::Bytes(contents.amount(&own).bytes)]);
        taken.extend(own);
    }
    let read = contents.amount(taken.iter().chain(&contents.deletes_of(&taken)?));
    contents.check_mapped(&taken).await?;
    let has = |part: fn(&Group) -> &Vec<Place>| rewrite.groups.iter().any(|group| !part(group).is_empty());
    let refusal = check_unencrypted(base)
        .and(if has(|group| &group.rewritten) { check_data_files(base) } else { check_writable(base.schema()?) })
        .and(if has(|group| &group.repositioned) { check_delete_files(base) } else { Ok(()) })
        .and(setting.check_limit(read.bytes))
        .err();
    let notes = [
        (
            rewrite.converts_equality_deletes()?,
            "Equality deletes become position deletes. The commit is recorded as an overwrite, so that a compaction which runs meanwhile fails instead of missing them.",
        ),
        (
            rewrite.groups.iter().any(|group| kept_specs.contains(&group.spec_id)),
            "A job deletes this table's rows by key, so the rows of older partition specs stay in their partitions, where its deletes reach them. Once that job has stopped, choose to move them.",
        ),
    ];
    let notes = notes.into_iter().filter(|(holds, _)| *holds).map(|(_, note)| Block::Aside(note.to_owned()));
    let figures = Figures::table(&[("Now", "", Figures::of(&contents)), ("Predicted", "≈ ", rewrite.predicted()?)]);
    let stats = [
        ("Partitions", count(rewrite.groups.len() as u64), "one at a time, in one commit".to_owned()),
        ("To read", bytes(read.bytes), counted(read.files, "file")),
        ("Target size", bytes(rewrite.target), "of a new file".to_owned()),
    ];
    Ok(Plan { refusal, ..Plan::doing(title, rewrite) }
        .stats(stats)
        .with([figures])
        .aside("The prediction keeps each row's bytes, and counts rows under equality deletes as if they stayed. The new files are read back before the commit. Appends may go on meanwhile; a delete that reaches these files by position stops it.")
        .with(notes)
        .table(["Partition", "Files rewritten", "New files", "Deletes merged for", "Size"], rows)
        .or_run(chosen.statements))
}

pub(super) async fn rewrite_manifests(setting: Setting<'_>, base: &Base) -> Result<Plan> {
    const TITLE: &str = "Rewrite manifests";
    check_unencrypted(base)?;
    let own =
        base.metadata().properties.get("commit.manifest.target-size-bytes").and_then(|text| text.trim().parse().ok());
    let target = setting.options().size("target")?.or(own).unwrap_or(USUAL_MANIFEST_BYTES).max(LEAST_TARGET);
    let regrouping = Regrouping::new(base, base.version.contents(setting.progress).await?, target)?;
    let piles = &regrouping.piles;
    if piles.is_empty() {
        return Ok(Plan::nothing(TITLE, "The manifests cannot be merged any further."));
    }
    let (all, predicted) = (regrouping.contents.manifests().count() as u64, regrouping.predicted());
    let size = piles.iter().map(|pile| pile.bytes).sum::<u64>();
    let too_large = format!(
        "the manifests take {}, and the limit for rewriting them is {}",
        bytes(size),
        bytes(MAX_MANIFEST_BYTES)
    );
    let refusal = (size > MAX_MANIFEST_BYTES)
        .then(|| Problem::new(Cause::TooLarge, too_large).remedy("Run the statement in an engine."));
    let statements = base.version.manifest_statements(
        &setting.target.subject,
        &Vec::from_iter(BTreeSet::from_iter(piles.iter().map(|pile| pile.spec_id))),
    )?;
    let rows = Vec::from_iter(piles.iter().map(|pile| {
        let content = if pile.content == ManifestContent::Data { "data" } else { "deletes" };
        [
            code(pile.spec_id),
            Cell::text(content),
            Cell::Count(pile.entries),
            Cell::Count(pile.manifests.len() as u64),
            Cell::Count(pile.outputs()),
        ]
    }));
    Ok(Plan { refusal, ..Plan::doing(TITLE, regrouping) }
        .stats([
            ("Manifests now", count(all), format!("{} to read", bytes(size))),
            ("Afterwards", count(predicted), format!("of up to {}", bytes(target))),
        ])
        .text("The same entries, in the order of their partitions. No data file is read or written.")
        .table(["Spec", "Of", "Files listed", "Manifests now", "Afterwards"], rows)
        .or_run(statements))
}

pub(super) async fn drop_dangling(setting: Setting<'_>, base: &Base) -> Result<Plan> {
    const TITLE: &str = "Drop dangling deletes";
    check_unencrypted(base)?;
    let contents = base.version.contents(setting.progress).await?;
    let (dangling, statements) = base.version.dangling(&setting.target.subject)?;
    if dangling.is_empty() {
        return Ok(Plan::nothing(TITLE, "No delete file is left over from data files that are gone or newer."));
    }
    let rows =
        Vec::from_iter(dangling.iter().map(|place| contents.file(*place)).map(|file| {
            [code(file_name(file.path)), Cell::or_missing(file.rows, Cell::Count), Cell::Bytes(file.size)]
        }));
    let (amount, all) = (contents.amount(&dangling), contents.deletes().len() as u64);
    let afterword = vec![Block::Text(format!(
        "{} of {} no longer in the table.",
        count(amount.files),
        counted(all, "delete file") + if amount.files == 1 { " is" } else { " are" }
    ))];
    let edit = Edit {
        operation: Operation::Replace,
        start: Some((contents, Guard::Files { moves_rows: false })),
        dangling,
        afterword,
        ..Edit::new(base)
    };
    Ok(Plan::doing(TITLE, edit)
        .stats([("Dangling", count(amount.files), format!("of {}", counted(all, "delete file"))), ("Size", bytes(amount.bytes), String::new())])
        .text("They apply to no live data file, so no row changes. The files themselves stay until their snapshots expire.")
        .table(["Delete file", "Rows", "Size"], rows)
        .or_run(statements))
}
