//! Tags and branches.

use std::collections::HashSet;

use icesonde_core::Result;
use icesonde_insight::maintenance::long_age;
use icesonde_protocol::SnapshotId;
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::Engine;
use icesonde_protocol::units::counted;
use icesonde_spec::instant::parse_instant;
use icesonde_spec::metadata::{MAIN_BRANCH, TableMetadata};
use icesonde_spec::schema::Schema;
use icesonde_spec::snapshot::{RefType, Snapshot, SnapshotRef};

use super::{Setting, choices};
use crate::base::Base;
use crate::object::Object;
use crate::plan::{Plan, code};
use crate::update::Update;
use crate::{bad_input, refused};

const MAX_REF_AGE: &str = "history.expire.max-ref-age-ms";
const TITLES: [&str; 4] = ["Snapshot", "Committed (UTC)", "Operation", "Rows, by its summary"];

fn kind(one: &SnapshotRef) -> &'static str {
    if one.ref_type == RefType::Tag { "tag" } else { "branch" }
}

pub(super) fn all(base: &Base) -> Vec<(String, String)> {
    choices(base.metadata().refs.iter().map(|(name, one)| (name.clone(), format!("{name} ({})", kind(one)))))
}

pub(super) fn droppable(base: &Base) -> Vec<(String, String)> {
    choices(all(base).into_iter().skip(1).filter(|(name, _)| name != MAIN_BRANCH))
}

fn row(snapshot: &Snapshot) -> [Cell; 4] {
    let rows = Cell::or_missing(snapshot.summary_count("total-records"), Cell::Count);
    [
        code(snapshot.snapshot_id),
        Cell::Time(snapshot.timestamp_ms),
        Cell::or_missing(snapshot.operation(), Cell::text),
        rows,
    ]
}

impl Plan {
    pub(super) fn snapshots<'a>(self, all: impl IntoIterator<Item = &'a Snapshot>) -> Self {
        self.table(TITLES, all.into_iter().map(row))
    }
}

fn snapshot_at<'a>(base: &'a Base, at: &str) -> Result<&'a Snapshot> {
    let snapshot = base.version.snapshot_at(at)?.and_then(|id| base.metadata().snapshot(id));
    snapshot.ok_or_else(|| bad_input("the table has no snapshot yet").remedy("Write some rows first."))
}

/// How something that was typed as a time is read.
fn note_on_time(base: &Base, at: &str) -> Option<String> {
    let instant = parse_instant(at)?;
    let Some(one) = base.metadata().refs.get(at) else {
        return Some(format!(
            "The time is read as {instant} UTC. For another zone, add its offset, as in 2026-03-01 09:30 +05:30."
        ));
    };
    Some(format!(
        "{at} is read as the {} of that name. For the time, write it with an offset, as in 2026-03-01 00:00 +00:00.",
        kind(one)
    ))
}

/// It keeps the branch's own settings.
pub(crate) fn moved_branch(base: &Base, name: &str, id: SnapshotId) -> Result<Update> {
    let old: Option<Object> = base.document.get::<Object>("refs")?.unwrap_or_default().get(name)?;
    let reference = old.unwrap_or_default().with("snapshot-id", id).with("type", "branch");
    Ok(Update::SetRef { name: name.to_owned(), id, reference })
}

/// The snapshots that lead to `head`, and not to `other`. Newest first.
fn only_before(metadata: &TableMetadata, head: Option<SnapshotId>, other: Option<SnapshotId>) -> Vec<&Snapshot> {
    let line = |id: Option<SnapshotId>| id.into_iter().flat_map(|id| metadata.ancestry(id));
    let shared: HashSet<_> = line(other).map(|one| one.snapshot_id).collect();
    line(head).take_while(|one| !shared.contains(&one.snapshot_id)).collect()
}

pub(super) fn create_tag(setting: Setting, base: &Base) -> Result<Plan> {
    create(setting, base, "tag")
}

pub(super) async fn create_branch(setting: Setting<'_>, base: &Base) -> Result<Plan> {
    let plan = create(setting, base, "branch")?;
    check_readable(base, snapshot_at(base, setting.text("at").unwrap_or(MAIN_BRANCH))?).await?;
    Ok(plan)
}

/// A branch is read in the current schema, and engines fail on an equality delete whose column that schema lacks.
async fn check_readable(base: &Base, head: &Snapshot) -> Result<()> {
    let ids = |schema: &Schema| HashSet::<_>::from_iter(schema.flatten().into_iter().map(|one| one.field.id));
    let current = ids(base.schema()?);
    if base.metadata().schemas.iter().all(|schema| ids(schema).is_subset(&current)) {
        return Ok(());
    }
    match base.version.equality_ids(Some(head.snapshot_id)).await?.into_iter().find(|id| !current.contains(id)) {
        Some(dropped) => Err(refused(
            format!(
                "snapshot {} has equality deletes on the dropped column {}, so Spark and Trino could not read it as a branch",
                head.snapshot_id,
                base.version.column_name(dropped)
            ),
            "Choose a snapshot without them, or copy its rows with a query FOR VERSION AS OF.",
        )),
        None => Ok(()),
    }
}

fn create(setting: Setting, base: &Base, new_kind: &str) -> Result<Plan> {
    let name = setting.needed("name", "the name")?;
    if let Some(old) = base.metadata().refs.get(name) {
        return Err(bad_input(format!("the table already has a {} called {name}", kind(old)))
            .remedy("Choose another name, or drop that one."));
    } else if name == MAIN_BRANCH
        || name.parse::<SnapshotId>().is_ok()
        || name.contains(char::is_control)
        || name.len() > 255
    {
        return Err(bad_input("a new ref's name is one line of at most 255 bytes, and neither main nor a number"));
    }
    let at = setting.text("at").unwrap_or(MAIN_BRANCH);
    let is_for_ever =
        setting.text("max-ref-age").is_some_and(|age| age.replace(' ', "").eq_ignore_ascii_case("forever"));
    let (snapshot, age_ms) =
        (snapshot_at(base, at)?, if is_for_ever { None } else { setting.options().age_ms("max-ref-age")? });
    if age_ms == Some(0) {
        return Err(bad_input("a ref cannot be kept for no time").remedy("Leave the age out to keep it for ever."));
    }
    let id = snapshot.snapshot_id;
    // A ref with no age of its own takes the table's.
    let is_endless = age_ms.is_none() && (is_for_ever || base.metadata().properties.contains_key(MAX_REF_AGE));
    let recorded_ms = if is_endless { Some(i64::MAX) } else { age_ms };
    let reference =
        Object::default().with("snapshot-id", id).with("type", new_kind).with_any("max-ref-age-ms", recorded_ms);
    let life =
        age_ms.map(|age| format!(" Expiry drops it once its snapshot is {} old.", long_age(age))).unwrap_or_default();
    let retain = match age_ms {
        Some(age) => format!(" RETAIN {} MINUTES", age.unsigned_abs().div_ceil(60_000)),
        // Java turns so many days into the largest long.
        None if is_endless => format!(" RETAIN {} DAYS", i64::MAX / 86_400_000 + 1),
        None => String::new(),
    };
    Ok(Plan::updating(
        format!("Create the {new_kind} {name}"),
        vec![Update::SetRef { name: name.to_owned(), id, reference }],
    )
    .remark(note_on_time(base, at))
    .text(format!("The {new_kind} {name} points to this snapshot.{life}"))
    .snapshots([snapshot])
    .or_run(setting.alter_in_spark(|spark| {
        format!("CREATE {} {} AS OF VERSION {id}{retain}", new_kind.to_uppercase(), spark.name(name))
    })))
}

pub(super) fn drop(setting: Setting, base: &Base) -> Result<Plan> {
    let (metadata, name) = (base.metadata(), setting.needed("name", "the tag or branch")?);
    let old =
        metadata.refs.get(name).ok_or_else(|| bad_input(format!("the table has no tag or branch called {name}")))?;
    if name == MAIN_BRANCH {
        return Err(bad_input("main cannot be dropped"));
    }
    let unmerged = only_before(metadata, Some(old.snapshot_id), metadata.current_snapshot_id).len() as u64;
    Ok(Plan::updating(format!("Drop the {} {name}", kind(old)), vec![Update::RemoveRef(name.to_owned())])
        .text(format!("The {} {name} no longer keeps snapshot {} from expiring.", kind(old), old.snapshot_id))
        .warn_if(unmerged > 0, format!("It has {} that main does not have.", counted(unmerged, "commit")))
        .snapshots(metadata.snapshot(old.snapshot_id))
        .or_run(setting.alter_in_spark(|spark| format!("DROP {} {}", kind(old).to_uppercase(), spark.name(name)))))
}

/// Its name, and its head if it has one yet.
fn branch<'a>(setting: Setting<'a>, base: &Base) -> Result<(&'a str, Option<SnapshotId>)> {
    let name = setting.text("branch").unwrap_or(MAIN_BRANCH);
    match base.metadata().refs.get(name) {
        Some(one) if one.ref_type == RefType::Branch => Ok((name, Some(one.snapshot_id))),
        None if name == MAIN_BRANCH => Ok((name, None)),
        _ => Err(bad_input(format!("the table has no branch called {name}"))),
    }
}

fn moving(base: &Base, title: String, name: &str, head: Option<SnapshotId>, to: &Snapshot) -> Result<Plan> {
    let (metadata, id) = (base.metadata(), to.snapshot_id);
    if head == Some(id) {
        return Ok(Plan::nothing(title, format!("{name} is at snapshot {id} already.")));
    }
    let from = head.map_or("no snapshot".to_owned(), |head| format!("snapshot {head}"));
    let mut plan = Plan::updating(title, vec![moved_branch(base, name, id)?])
        .text(format!("{name} moves from {from} to this one:"))
        .snapshots([to]);
    for (verb, commits) in
        [("loses", only_before(metadata, head, Some(id))), ("gains", only_before(metadata, Some(id), head))]
    {
        if !commits.is_empty() {
            plan = plan.text(format!("It {verb} {}:", counted(commits.len() as u64, "commit"))).snapshots(commits);
        }
    }
    Ok(plan)
}

pub(super) async fn roll_back(setting: Setting<'_>, base: &Base) -> Result<Plan> {
    let ((name, head), at) = (branch(setting, base)?, setting.needed("to", "the snapshot to go back to")?);
    let to = snapshot_at(base, at)?;
    check_readable(base, to).await?;
    let id = to.snapshot_id;
    let is_ancestor = only_before(base.metadata(), Some(id), head).is_empty();
    let statements = match is_ancestor && name == MAIN_BRANCH {
        true => base.version.rollback_statements(&setting.target.subject, id)?,
        false => setting.alter_in_spark(|spark| format!("REPLACE BRANCH {} AS OF VERSION {id}", spark.name(name))),
    };
    Ok(moving(base, format!("Roll back {name}"), name, head, to)?
        .remark(note_on_time(base, at))
        .warn_if(!is_ancestor, format!("That snapshot is not in the past of {name}, so this is more than a rollback."))
        .aside("The schema, the partitioning and the properties stay as they are now.")
        .or_run(statements))
}

pub(super) async fn fast_forward(setting: Setting<'_>, base: &Base) -> Result<Plan> {
    let ((name, head), at) = (branch(setting, base)?, setting.needed("to", "the ref to move to")?);
    let to = snapshot_at(base, at)?;
    let own = only_before(base.metadata(), head, Some(to.snapshot_id)).len() as u64;
    if own > 0 {
        return Err(bad_input(format!(
            "{name} has {} that {at} does not have, or their common history has expired",
            counted(own, "commit")
        ))
        .remedy("Cherry-pick with an engine, or roll back to it and lose them."));
    }
    check_readable(base, to).await?;
    let statements = setting.statements(|dialect, table| {
        let ([table, branch, to], catalog) =
            ([table, name, at].map(|text| dialect.string(text)), dialect.name(&setting.target.subject.catalog));
        let call = format!("CALL {catalog}.system.fast_forward(table => {table}, branch => {branch}, to => {to})");
        (dialect.0 == Engine::Spark && base.metadata().refs.contains_key(at)).then(|| vec![call])
    });
    Ok(moving(base, format!("Fast-forward {name} to {at}"), name, head, to)?.or_run(statements))
}
