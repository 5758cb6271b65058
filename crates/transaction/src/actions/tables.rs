//! Giving a table a name, another, or none.

use icesonde_client::ecs::with_scheme;
use icesonde_client::listing::all_tables;
use icesonde_core::catalog::CatalogKind;
use icesonde_core::name::dotted;
use icesonde_core::{Problem, Result, file_name, parent};

use super::names;
use super::update_properties::GC_ENABLED;
use crate::base::{BaseVersion, metadata_folder};
use crate::catalog::folders::find_table_sharing_folder;
use crate::catalog::operations::{CatalogOperations, CatalogUpdate};
use crate::context::ActionContext;
use crate::errors::no_such_table;
use crate::metadata_update::MetadataUpdate;
use crate::planned::{CommitWork, NotCompared, Planned};
use crate::table_pointer::TablePointer;

const NEIGHBOURS_ASKED: usize = 200;

pub(super) async fn new_name<'a>(
    context: ActionContext<'a>,
    name: &[String],
) -> Result<&'a dyn CatalogOperations> {
    let catalog = context.catalog()?;
    names::check_place(catalog, name).await?;
    names::check_no_namespace(catalog, name).await?;
    match catalog.table_pointer(name, false).await? {
        Some(head) => Err(taken(name, &head)),
        None => Ok(catalog),
    }
}

fn taken(name: &[String], head: &TablePointer) -> Problem {
    let problem = names::taken("table", name);
    if head.is_dropped {
        problem.remedy("Its drop is under way, or was cut short. Drop it again to free the name.")
    } else {
        problem
    }
}

/// Checks that a location is a path in a bucket, and gives it without a slash at its end.
pub fn in_bucket(typed: &str) -> Result<&str> {
    let path = typed
        .split_once("://")
        .filter(|(scheme, _)| ["s3", "s3a", "s3n", "ecs"].contains(scheme))
        .map(|(_, path)| path);
    match path.is_some_and(|path| {
        path.trim_matches('/').contains('/') && !path.contains(char::is_control)
    }) {
        true => Ok(typed.trim_end_matches('/')),
        false => Err(Problem::bad_input("the location is not a path in a bucket")
            .remedy("Write it as s3://bucket/path.")),
    }
}

/// A new pointer to the same version is left from a rename that was cut short.
pub(super) async fn renaming(
    catalog: &dyn CatalogOperations,
    from: &[String],
    to: &[String],
) -> Result<CatalogUpdate> {
    let head = catalog
        .table_pointer(from, false)
        .await?
        .ok_or_else(|| no_such_table(from))?;
    match catalog.table_pointer(to, false).await? {
        None if head.is_dropped => Err(no_such_table(from)),
        Some(new)
            if from == to
                || new.is_dropped
                || new.location != head.location
                || catalog.ecs().await?.is_none() =>
        {
            Err(taken(to, &new))
        }
        _ => Ok(CatalogUpdate::RenameTable {
            from: from.to_vec(),
            to: to.to_vec(),
            head,
        }),
    }
}

/// Whether a REST catalog is one that purges though it is told not to. Both kinds number their metadata files v1, v2 and
/// so on. A Hadoop catalog keeps a version hint beside them, and SeaweedFS puts a namespace at the top of its bucket.
async fn is_purged_anyway(
    context: ActionContext<'_>,
    name: &[String],
    metadata_file: &str,
) -> bool {
    let folder = parent(metadata_file);
    let is_in_table_bucket = folder
        .splitn(4, '/')
        .nth(3)
        .is_some_and(|key| key == format!("{}/metadata", name.join("/")));
    file_name(metadata_file).starts_with('v')
        && (is_in_table_bucket
            || context
                .lake
                .storage
                .size(&format!("{folder}/version-hint.text"))
                .await
                .is_ok())
}

/// Gives an existing metadata file a name in the catalog.
pub struct RegisterTable {
    /// The name.
    pub name: Vec<String>,
    /// The metadata file.
    pub metadata_file: String,
}

/// The plan of a [`RegisterTable`].
#[derive(PartialEq)]
pub struct RegisterPlan {
    /// The name.
    pub name: Vec<String>,
    /// The metadata file.
    pub metadata_file: String,
    /// The table's location.
    pub location: String,
    /// When the file says that it was written.
    pub last_updated_ms: Option<i64>,
    /// How many snapshots it has.
    pub snapshots: u64,
    /// Its format version.
    pub format_version: u32,
    /// The name of a metadata file beside it that has a higher number.
    pub later_file: Option<String>,
    /// Where the next version is written.
    pub metadata_folder: String,
    /// A table of this catalog that lies in the same folder.
    pub twin: NotCompared<Option<Vec<String>>>,
}

/// Registering does not need to read other tables, so one that cannot be read only ends the search.
async fn find_twin(catalog: &dyn CatalogOperations, folder: &str) -> Option<Vec<String>> {
    let tables = all_tables(catalog, NEIGHBOURS_ASKED)
        .await
        .ok()?
        .into_iter()
        .take(NEIGHBOURS_ASKED);
    Some(
        find_table_sharing_folder(catalog, tables, folder)
            .await
            .ok()??
            .0,
    )
}

pub(crate) async fn register(
    action: &RegisterTable,
    context: ActionContext<'_>,
) -> Result<Planned<RegisterPlan>> {
    let RegisterTable {
        name,
        metadata_file: file,
    } = action;
    if !file.ends_with(".json") && !file.ends_with(".json.gz") {
        return Err(Problem::refused(
            "a folder's current version is only a guess",
            "Give the metadata file that the table's own catalog names.",
        )
        .in_file(file));
    } else if context.target.venue == (CatalogKind::Rest { has_keys: false }) {
        return Err(Problem::refused(
            "registering writes a metadata file, and the catalog grants access only to tables that it has",
            "Open the catalog with keys of your own under Storage.",
        ));
    }
    let catalog = new_name(context, name).await?;
    let base = BaseVersion::load(
        context.lake,
        TablePointer::at(file),
        &context.target.paths,
        None,
    )
    .await?;
    base.refusal_if_moved().map_or(Ok(()), Err)?;

    let number = |name: &str| {
        name.trim_start_matches('v')
            .split(['.', '-'])
            .next()?
            .parse::<u64>()
            .ok()
            .filter(|_| name.contains(".metadata.json"))
    };
    let beside = context.lake.storage.list(parent(file)).await?;
    let later = beside
        .iter()
        .filter(|one| number(file_name(file)).is_some_and(|own| number(&one.name) > Some(own)))
        .max_by_key(|one| (number(&one.name), &one.name));
    let metadata = base.metadata();

    let effect = RegisterPlan {
        name: name.clone(),
        metadata_file: file.clone(),
        location: metadata.location.clone(),
        last_updated_ms: metadata.last_updated_ms,
        snapshots: metadata.snapshots().len() as u64,
        format_version: metadata.format_version,
        later_file: later.map(|listed| listed.name.clone()),
        metadata_folder: metadata_folder(metadata),
        twin: NotCompared(find_twin(catalog, &metadata.location).await),
    };
    let updates = vec![MetadataUpdate::SetProperties(
        [(GC_ENABLED.to_owned(), "false".to_owned())].into(),
    )];
    let step = CatalogUpdate::Register {
        name: name.clone(),
        base,
        updates,
    };
    Ok(Planned {
        new_name: Some(name.clone()),
        ..Planned::new(effect, CommitWork::Steps(vec![step]))
    })
}

/// Gives a table or a namespace another name. It is its own plan, as it needs nothing more.
#[derive(Clone, PartialEq)]
pub struct Rename {
    /// The whole name now.
    pub from: Vec<String>,
    /// The whole name afterwards.
    pub to: Vec<String>,
}

pub(crate) async fn rename(action: &Rename, context: ActionContext<'_>) -> Result<Planned<Rename>> {
    let Some(catalog) = context.catalog else {
        return Ok(Planned::nothing(action.clone()));
    };
    let Rename { from, to } = action;
    names::check_place(catalog, to).await?;
    names::check_no_namespace(catalog, to).await?;
    let step = renaming(catalog, from, to).await?;
    Ok(Planned {
        new_name: Some(to.clone()),
        ..Planned::new(action.clone(), CommitWork::Steps(vec![step]))
    })
}

/// Removes a table's name from the catalog.
pub struct DropTable {
    /// The name.
    pub name: Vec<String>,
    /// Whether the user accepts that the catalog deletes the table's files, if it is one that always does.
    pub allows_purge: bool,
}

/// The plan of a [`DropTable`].
#[derive(PartialEq)]
pub struct DropTablePlan {
    /// The name.
    pub name: Vec<String>,
    /// The folder of its metadata files.
    pub metadata_folder: String,
    /// Its last metadata file. It is empty if none is known.
    pub metadata_file: NotCompared<String>,
    /// Whether the catalog deletes its files.
    pub is_purged: bool,
}

pub(crate) async fn drop(
    action: &DropTable,
    context: ActionContext<'_>,
) -> Result<Planned<DropTablePlan>> {
    let name = &action.name;
    let effect = |last: String, is_purged| DropTablePlan {
        name: name.clone(),
        metadata_folder: parent(&last).to_owned(),
        metadata_file: NotCompared(last),
        is_purged,
    };
    let Some(catalog) = context.catalog else {
        return Ok(Planned::nothing(effect(String::new(), false)));
    };
    let head = catalog
        .table_pointer(name, false)
        .await?
        .ok_or_else(|| no_such_table(name))?;
    let last = with_scheme(&head.location);
    let is_purged = catalog.ecs().await?.is_none() && is_purged_anyway(context, name, &last).await;
    if is_purged && !action.allows_purge {
        return Err(Problem::refused(
            "this catalog keeps a table as a folder, and deletes that folder with the table whatever it is asked",
            format!("If the files are to go too, type {} under \"Let the catalog delete its files\".", dotted(name)),
        )
        .in_file(&last));
    }
    let work = CommitWork::Steps(vec![CatalogUpdate::DropTable(name.clone(), head)]);
    Ok(Planned {
        new_name: Some(Vec::new()),
        ..Planned::new(effect(last, is_purged), work)
    })
}
