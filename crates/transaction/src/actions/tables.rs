//! Plans the changes to a table's name: registering, renaming and dropping it.

use icesonde_client::ecs::with_scheme;
use icesonde_client::listing::all_tables;
use icesonde_core::name::dotted_name;
use icesonde_core::{Problem, Result, file_name, parent};

use super::names::{check_new_table_name, check_no_namespace, check_valid_name, table_name_taken};
use super::update_properties::GC_ENABLED;
use crate::base::{BaseVersion, metadata_folder};
use crate::catalog::folders::find_table_sharing_folder;
use crate::catalog::operations::{CatalogOperations, CatalogUpdate, PointerDetail};
use crate::context::ActionContext;
use crate::errors::no_such_table;
use crate::metadata_update::MetadataUpdate;
use crate::planned::{NotCompared, Planned};
use crate::table_pointer::TablePointer;
use crate::write_env::WriteEnv;

/// How many of the catalog's tables are searched for one that lies in a registered table's folder.
const MAX_TABLES_SEARCHED: usize = 200;

/// Gives an existing metadata file a name in the catalog.
pub struct RegisterTable {
    /// The table's namespace and its own name.
    pub name: Vec<String>,
    /// The location of the metadata file.
    pub metadata_file: String,
}

/// The plan of a [`RegisterTable`].
#[derive(PartialEq)]
pub struct RegisterTablePlan {
    /// The table's namespace and its own name.
    pub name: Vec<String>,
    /// The location of the metadata file.
    pub metadata_file: String,
    /// The table's location, as that file records it.
    pub location: String,
    /// When the file says that it was written, in milliseconds since 1970.
    pub last_updated_ms: Option<i64>,
    /// How many snapshots the file has.
    pub snapshots: u64,
    /// The format version that the file records.
    pub format_version: u32,
    /// The name of the metadata file beside it that has the highest number, if that is higher.
    pub later_file: Option<String>,
    /// The folder in which the next version is written.
    pub metadata_folder: String,
    /// A table of this catalog that lies in the same folder, if one was found.
    pub table_in_same_folder: NotCompared<Option<Vec<String>>>,
}

/// Plans a [`RegisterTable`]. The registered version has garbage collection turned off.
pub(crate) async fn plan_register(
    action: &RegisterTable,
    context: ActionContext<'_>,
) -> Result<Planned<RegisterTablePlan>> {
    let name = &action.name;
    let file = &action.metadata_file;
    if !file.ends_with(".json") && !file.ends_with(".json.gz") {
        return Err(Problem::refused(
            "the location is not a metadata file, and a folder's current metadata file can only be \
             guessed",
            "Enter the metadata file that the table's own catalog points to.",
        )
        .in_file(file));
    }
    if context.has_only_vended_credentials() {
        return Err(Problem::refused(
            "registering a table writes a metadata file, and the catalog vends credentials only \
             for its existing tables",
            "Open the catalog with your own access keys, entered under Storage.",
        ));
    }
    let catalog = context.require_catalog()?;
    check_new_table_name(catalog, name).await?;

    let pointer = TablePointer::to_file(file);
    let base = BaseVersion::load(context.env, pointer, &context.target.paths, None).await?;
    if let Some(refusal) = base.refusal_if_moved() {
        return Err(refusal);
    }
    let later_file = find_later_metadata_file(context.env, file).await?;
    let metadata = base.metadata();
    let table_in_same_folder = find_table_in_folder(catalog, &metadata.location).await;

    let effect = RegisterTablePlan {
        name: name.clone(),
        metadata_file: file.clone(),
        location: metadata.location.clone(),
        last_updated_ms: metadata.last_updated_ms,
        snapshots: metadata.snapshots().len() as u64,
        format_version: metadata.format_version,
        later_file,
        metadata_folder: metadata_folder(metadata),
        table_in_same_folder: NotCompared(table_in_same_folder),
    };
    let gc_disabled = (GC_ENABLED.to_owned(), "false".to_owned());
    let update = CatalogUpdate::RegisterTable {
        name: name.clone(),
        base,
        updates: vec![MetadataUpdate::SetProperties([gc_disabled].into())],
    };
    Ok(Planned {
        new_name: Some(name.clone()),
        ..Planned::updating_catalog(effect, update)
    })
}

async fn find_later_metadata_file(env: &WriteEnv, file: &str) -> Result<Option<String>> {
    let siblings = env.storage.list(parent(file)).await?;
    let Some(version) = metadata_file_version(file_name(file)) else {
        return Ok(None);
    };
    let latest = siblings
        .iter()
        .filter(|sibling| metadata_file_version(&sibling.name) > Some(version))
        .max_by_key(|sibling| (metadata_file_version(&sibling.name), &sibling.name));
    Ok(latest.map(|sibling| sibling.name.clone()))
}

/// The number that a name starts with, or `None` if it is not that of a numbered metadata file.
fn metadata_file_version(name: &str) -> Option<u64> {
    if !name.contains(".metadata.json") {
        return None;
    }
    let digits = name.trim_start_matches('v').split(['.', '-']).next()?;
    digits.parse().ok()
}

/// Registering does not need to read other tables, so one that cannot be read only ends the search.
async fn find_table_in_folder(
    catalog: &dyn CatalogOperations,
    folder: &str,
) -> Option<Vec<String>> {
    let mut tables = all_tables(catalog, MAX_TABLES_SEARCHED).await.ok()?;
    tables.truncate(MAX_TABLES_SEARCHED);
    find_table_sharing_folder(catalog, tables, folder)
        .await
        .ok()?
}

/// Gives a table or a namespace another name. For a table it is its own plan.
#[derive(Clone, PartialEq)]
pub struct Rename {
    /// The whole name now.
    pub from: Vec<String>,
    /// The whole name afterwards.
    pub to: Vec<String>,
}

/// Plans to rename a table. Without a catalog, there is nothing to commit here.
pub(crate) async fn plan_rename(
    action: &Rename,
    context: ActionContext<'_>,
) -> Result<Planned<Rename>> {
    let Some(catalog) = context.catalog else {
        return Ok(Planned::nothing(action.clone()));
    };
    check_valid_name(catalog, &action.to).await?;
    check_no_namespace(catalog, &action.to).await?;

    let update = rename_table_update(catalog, action).await?;
    Ok(Planned {
        new_name: Some(action.to.clone()),
        ..Planned::updating_catalog(action.clone(), update)
    })
}

/// The update that renames a table. It is an error if the table is missing or the new name taken.
///
/// In an ECS catalog, a new name that points to the same version is left from a rename that was cut
/// short, which this then finishes.
pub(super) async fn rename_table_update(
    catalog: &dyn CatalogOperations,
    Rename { from, to }: &Rename,
) -> Result<CatalogUpdate> {
    let pointer = catalog
        .table_pointer(from, PointerDetail::LocationOnly)
        .await?
        .ok_or_else(|| no_such_table(from))?;
    match catalog
        .table_pointer(to, PointerDetail::LocationOnly)
        .await?
    {
        None if pointer.is_dropped => return Err(no_such_table(from)),
        None => {}
        Some(new_pointer) => {
            let is_unfinished_rename = from != to
                && !new_pointer.is_dropped
                && new_pointer.location == pointer.location
                && catalog.is_ecs().await?;
            if !is_unfinished_rename {
                return Err(table_name_taken(to, &new_pointer));
            }
        }
    }

    Ok(CatalogUpdate::RenameTable {
        from: from.clone(),
        to: to.clone(),
        pointer,
    })
}

/// Removes a table's name from the catalog.
pub struct DropTable {
    /// The table's namespace and its own name.
    pub name: Vec<String>,
    /// Whether the user accepts that the table's files go too, in a catalog that always purges.
    pub allows_purge: bool,
}

/// The plan of a [`DropTable`].
#[derive(PartialEq)]
pub struct DropTablePlan {
    /// The table's namespace and its own name.
    pub name: Vec<String>,
    /// The folder of the table's last metadata file.
    pub metadata_folder: String,
    /// The location of the table's last metadata file. It is empty if none is known.
    pub metadata_file: NotCompared<String>,
    /// Whether the catalog deletes the table's files.
    pub is_purged: bool,
}

/// Plans a [`DropTable`]. Without a catalog, there is nothing to commit here.
pub(crate) async fn plan_drop(
    action: &DropTable,
    context: ActionContext<'_>,
) -> Result<Planned<DropTablePlan>> {
    let name = &action.name;
    let effect = |last_file: String, is_purged| DropTablePlan {
        name: name.clone(),
        metadata_folder: parent(&last_file).to_owned(),
        metadata_file: NotCompared(last_file),
        is_purged,
    };
    let Some(catalog) = context.catalog else {
        return Ok(Planned::nothing(effect(String::new(), false)));
    };

    let pointer = catalog
        .table_pointer(name, PointerDetail::LocationOnly)
        .await?
        .ok_or_else(|| no_such_table(name))?;
    let last_file = with_scheme(&pointer.location);
    let is_purged =
        !catalog.is_ecs().await? && is_purged_anyway(context.env, name, &last_file).await;
    if is_purged && !action.allows_purge {
        let detail = "this catalog stores a table as a folder, and always deletes that folder when \
                      the table is dropped";
        let remedy = format!(
            "To delete the table's files too, type {} under \"Allow the catalog to purge files\".",
            dotted_name(name)
        );
        return Err(Problem::refused(detail, remedy).in_file(&last_file));
    }

    let update = CatalogUpdate::DropTable {
        name: name.clone(),
        pointer,
    };
    Ok(Planned {
        new_name: Some(Vec::new()),
        ..Planned::updating_catalog(effect(last_file, is_purged), update)
    })
}

/// Whether a REST catalog is one of the two kinds that purge though they are told not to.
///
/// Both number their metadata files v1, v2 and so on. A Hadoop catalog keeps a version hint beside
/// them, and SeaweedFS puts a namespace at the top of its bucket.
async fn is_purged_anyway(env: &WriteEnv, name: &[String], metadata_file: &str) -> bool {
    if !file_name(metadata_file).starts_with('v') {
        return false;
    }

    let folder = parent(metadata_file);
    let key_in_bucket = folder.splitn(4, '/').nth(3);
    if key_in_bucket.is_some_and(|key| key == format!("{}/metadata", name.join("/"))) {
        return true;
    }
    let version_hint = format!("{folder}/version-hint.text");
    env.storage.size(&version_hint).await.is_ok()
}
