//! Giving a table a name, another, or none.

use icesonde_core::ecs::with_scheme;
use icesonde_core::name::dotted;
use icesonde_core::{Problem, Result, file_name, parent};
use icesonde_insight::maintenance::Dialect;
use icesonde_protocol::cell::Cell;
use icesonde_protocol::change::Venue;
use icesonde_protocol::diagnosis::{Block, Engine, Subject};
use icesonde_protocol::units::{count, time};

use super::properties::GC_ENABLED;
use super::statements::path;
use super::{Setting, missing, names};
use crate::base::{Base, metadata_folder, no_table};
use crate::catalog::{Catalog, Head, Step, all_tables, resolving_to};
use crate::plan::{Plan, Work, code};
use crate::translation::{Tables, because};
use crate::update::Update;
use crate::{bad_input, refused};

const NEIGHBOURS_ASKED: usize = 200;

pub(super) async fn new_name(setting: Setting<'_>) -> Result<(&dyn Catalog, Vec<String>)> {
    let (catalog, name) = (setting.catalog()?, setting.levels("name", "the table's name")?);
    names::check_place(catalog, &name).await?;
    names::check_no_namespace(catalog, &name).await?;
    match catalog.head(&name, false).await? {
        Some(head) => Err(taken(&name, &head)),
        None => Ok((catalog, name)),
    }
}

fn taken(name: &[String], head: &Head) -> Problem {
    let problem = names::taken("table", name);
    if head.is_dropped {
        problem.remedy("Its drop is under way, or was cut short. Drop it again to free the name.")
    } else {
        problem
    }
}

pub(super) fn in_bucket(typed: &str) -> Result<&str> {
    let path = typed
        .split_once("://")
        .filter(|(scheme, _)| ["s3", "s3a", "s3n", "ecs"].contains(scheme))
        .map(|(_, path)| path);
    match path.is_some_and(|path| path.trim_matches('/').contains('/') && !path.contains(char::is_control)) {
        true => Ok(typed.trim_end_matches('/')),
        false => Err(bad_input("the location is not a path in a bucket").remedy("Write it as s3://bucket/path.")),
    }
}

/// Registering does not need to read other tables, so one that cannot be read only ends the search.
async fn warning_on_twin(catalog: &dyn Catalog, folder: &str) -> Option<String> {
    let tables = all_tables(catalog, NEIGHBOURS_ASKED).await.ok()?.into_iter().take(NEIGHBOURS_ASKED);
    let (twin, _) = resolving_to(catalog, tables, folder).await.ok()??;
    Some(format!(
        "This catalog has the table {} in that folder already. Write to only one of the two. The page deletes no file of either until one is dropped.",
        dotted(&twin)
    ))
}

pub(super) async fn register(setting: Setting<'_>) -> Result<Plan> {
    let file = in_bucket(setting.needed("metadata", "the metadata file")?)?;
    if !file.ends_with(".json") && !file.ends_with(".json.gz") {
        return Err(refused(
            "a folder's current version is only a guess",
            "Give the metadata file that the table's own catalog names.",
        )
        .in_file(file));
    } else if setting.target.venue == (Venue::Rest { has_keys: false }) {
        return Err(refused(
            "registering writes a metadata file, and the catalog grants access only to tables that it has",
            "Open the catalog with keys of your own under Storage.",
        ));
    }
    let (catalog, name) = new_name(setting).await?;
    let base = Base::at(setting.lake, Head::at(file), &setting.target.paths, None).await?;
    base.moved_refusal().map_or(Ok(()), Err)?;

    let number = |name: &str| {
        name.trim_start_matches('v')
            .split(['.', '-'])
            .next()?
            .parse::<u64>()
            .ok()
            .filter(|_| name.contains(".metadata.json"))
    };
    let beside = setting.lake.storage.list(parent(file)).await?;
    let later = beside
        .iter()
        .filter(|one| number(file_name(file)).is_some_and(|own| number(&one.name) > Some(own)))
        .max_by_key(|one| (number(&one.name), &one.name));
    let metadata = base.metadata();
    let facts = [
        ("Metadata file", code(file)),
        ("Folder", code(&metadata.location)),
        ("Last changed", metadata.last_updated_ms.map_or(Cell::Missing, |ms| Cell::text(format!("{} UTC", time(ms))))),
        ("Snapshots", Cell::text(count(metadata.snapshots().len() as u64))),
        ("Format version", code(metadata.format_version)),
    ];
    let (folder, updates) =
        (metadata_folder(metadata), vec![Update::SetProperties([(GC_ENABLED.to_owned(), "false".to_owned())].into())]);
    let step = Step::Register { name: name.clone(), base: base.clone(), updates };
    Ok(Plan { new_name: Some(name.clone()), ..Plan::new(format!("Register the table {}", dotted(&name)), Work::Steps(vec![step])) }
        .remark(warning_on_twin(catalog, &metadata.location).await)
        .warn_if(true, "No other catalog may go on writing to this table. The two would drift apart, and each could delete the other's files.")
        .with(later.map(|one| Block::Warning(format!("The folder also has {}, which may be a later version.", one.name))))
        .table(["Setting", "Value"], facts.map(|(label, value)| [Cell::text(label), value]))
        .text(format!("Its next version is written to {folder} with {GC_ENABLED}=false, so that nothing deletes its files until you change that.")))
}

fn old_name(setting: Setting) -> Result<Vec<String>> {
    match (&setting.target.table, setting.text("name")) {
        (Some(open), None) => Ok(open.clone()),
        (None, Some(_)) => setting.levels("name", "the table"),
        (None, None) => Err(missing("the table")),
        (Some(_), Some(_)) => Err(bad_input("the table is named twice").remedy("Leave out the field name.")),
    }
}

/// A new pointer to the same version is left from a rename that was cut short.
pub(super) async fn renaming(catalog: &dyn Catalog, from: &[String], to: &[String]) -> Result<Step> {
    let head = catalog.head(from, false).await?.ok_or_else(|| no_table(from))?;
    match catalog.head(to, false).await? {
        None if head.is_dropped => Err(no_table(from)),
        Some(new)
            if from == to || new.is_dropped || new.location != head.location || catalog.ecs().await?.is_none() =>
        {
            Err(taken(to, &new))
        }
        _ => Ok(Step::RenameTable { from: from.to_vec(), to: to.to_vec(), head }),
    }
}

pub(super) async fn rename(setting: Setting<'_>) -> Result<Plan> {
    let (from, to) = (old_name(setting)?, setting.levels("to", "the new name")?);
    // As in SQL, a bare name stays in its namespace.
    let to = if to.len() == 1 { [names::parent(&from), &to].concat() } else { to };
    let plan = Plan::new(format!("Rename the table {}", dotted(&from)), Work::Nothing)
        .table(["Before", "After"], [[code(dotted(&from)), code(dotted(&to))]]);
    let Some(catalog) = setting.catalog else {
        let renamed = Subject { name: to, ..setting.target.subject.clone() };
        // Spark would take a catalog's name there for a namespace.
        let new_name = |dialect: Dialect| {
            if dialect.0 == Engine::Spark { path(dialect, &renamed.name) } else { dialect.table(&renamed) }
        };
        return Ok(plan.or_run(setting.alter(|dialect| Some(format!("RENAME TO {}", new_name(dialect))))));
    };
    names::check_place(catalog, &to).await?;
    names::check_no_namespace(catalog, &to).await?;
    let step = renaming(catalog, &from, &to).await?;
    let text = match catalog.ecs().await? {
        Some(_) => {
            "No file is moved, and writers that use the old name fail from then on. The new pointer is written before the old one is deleted. If this is cut short, making the same change again finishes it."
        }
        None => "No file is moved. Queries and writers that use the old name fail.",
    };
    Ok(Plan { work: Work::Steps(vec![step]), new_name: Some(to), ..plan }.text(text))
}

/// Whether a REST catalog is one that purges though it is told not to. Both kinds number their metadata files v1, v2 and
/// so on. A Hadoop catalog keeps a version hint beside them, and SeaweedFS puts a namespace at the top of its bucket.
async fn is_purged_anyway(setting: Setting<'_>, name: &[String], metadata_file: &str) -> bool {
    let folder = parent(metadata_file);
    let is_in_table_bucket =
        folder.splitn(4, '/').nth(3).is_some_and(|key| key == format!("{}/metadata", name.join("/")));
    file_name(metadata_file).starts_with('v')
        && (is_in_table_bucket || setting.lake.storage.size(&format!("{folder}/version-hint.text")).await.is_ok())
}

pub(super) async fn drop(setting: Setting<'_>) -> Result<Plan> {
    let name = old_name(setting)?;
    let plan = Plan::new(format!("Drop the table {}", dotted(&name)), Work::Nothing);
    let Some(catalog) = setting.catalog else {
        let subject = &setting.target.subject;
        let statements = setting.translated(&Tables::default(), "", |translator, _| {
            match (translator.dialect, subject.name.split_last()) {
                (dialect @ Dialect(Engine::Trino), Some((own, namespace))) => {
                    let [schema, own] = [&namespace.join("."), own].map(|name| dialect.string(name));
                    Ok(vec![format!(
                        "CALL {}.system.unregister_table({schema}, {own})",
                        dialect.name(&subject.catalog)
                    )])
                }
                _ => because("in some catalogs its DROP TABLE deletes the table's files too"),
            }
        });
        return Ok(plan.text("Its name goes from the catalog, and no file is deleted.").or_run(statements));
    };
    let head = catalog.head(&name, false).await?.ok_or_else(|| no_table(&name))?;
    let last = with_scheme(&head.location);
    if catalog.ecs().await?.is_none() && is_purged_anyway(setting, &name, &last).await {
        if setting.text("purge") != Some(&dotted(&name)) {
            return Err(refused(
                "this catalog keeps a table as a folder, and deletes that folder with the table whatever it is asked",
                format!(
                    "If the files are to go too, type {} under \"Let the catalog delete its files\".",
                    dotted(&name)
                ),
            )
            .in_file(&last));
        }
        let warning = format!("The catalog deletes every file under {}. This cannot be undone.", parent(parent(&last)));
        return Ok(Plan { work: Work::Steps(vec![Step::DropTable(name, head)]), new_name: Some(Vec::new()), ..plan }
            .warn_if(true, warning));
    }
    let afterword = Vec::from_iter(
        (!last.is_empty())
            .then(|| Block::Code { title: "Register this file to get the table back".to_owned(), text: last.clone() }),
    );
    let files = match catalog.ecs().await? {
        _ if last.is_empty() => String::new(),
        Some(_) => format!(" No file is deleted, and its metadata stays in {}.", parent(&last)),
        None => format!(" The catalog is told not to purge its files, whose metadata is in {}.", parent(&last)),
    };
    Ok(Plan { work: Work::Steps(vec![Step::DropTable(name, head)]), afterword, new_name: Some(Vec::new()), ..plan }
        .text(format!("Its name goes from the catalog, and its writers fail from then on.{files}")))
}
