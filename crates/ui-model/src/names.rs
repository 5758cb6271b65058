//! What a name in a query's FROM means.

use std::collections::HashMap;

use icesonde_client::{CatalogEntry, EntryKind};
use icesonde_core::quoting::Engine;
use icesonde_core::relation::MetadataTable;
use icesonde_core::{Cause, FileType, Problem, file_name, parent};

use crate::editor::quoted_if_needed;

/// The name that means the open table or file, whatever its own name.
pub const OPEN_TABLE_ALIAS: &str = "t";
/// The catalog's name in the page's statements, unless the user gives another.
pub const DEFAULT_CATALOG: &str = "iceberg";
/// What Athena calls the catalog of every account.
const ATHENA_CATALOG: &str = "awsdatacatalog";

/// Something that has been opened or dropped in this tab.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct KnownSource {
    /// A table's namespace and name, or a file's one name.
    pub name: Vec<String>,
    /// The table's folder, or the location of the files.
    pub location: String,
}

impl KnownSource {
    /// Names a table by the last two `folders` that lead to it. Hive's `.db` and the id that Trino
    /// adds are no part of a name.
    pub fn table(folders: &[String], location: &str) -> Self {
        let name = |folder: &String| {
            without_trino_id(folder)
                .unwrap_or(folder.trim_end_matches(".db"))
                .to_owned()
        };
        Self {
            name: folders[folders.len().saturating_sub(2)..]
                .iter()
                .map(name)
                .collect(),
            location: location.to_owned(),
        }
    }

    /// Names a table of a catalog's tree, where a folder that a metastore wrote is listed under the
    /// folder's name.
    pub fn from_entry(
        CatalogEntry {
            name,
            kind,
            location,
        }: CatalogEntry,
    ) -> Self {
        match kind {
            EntryKind::GuessedTable if name.len() == 2 => Self::table(&name, &location),
            _ => Self { name, location },
        }
    }

    /// Names files so that they need no quotes: `Sales 2026.csv` is `sales_2026`.
    pub fn files(location: &str) -> Self {
        let file = file_name(location);
        let stem = match file.split_once('.') {
            Some((stem, _)) if FileType::from_location(file).is_some() => stem.to_lowercase(),
            _ => file.to_lowercase(),
        };
        let name = stem
            .split(|character: char| !character.is_alphanumeric())
            .filter(|word| !word.is_empty())
            .collect::<Vec<_>>()
            .join("_");
        let is_free = name.starts_with(char::is_alphabetic) && name != OPEN_TABLE_ALIAS;
        let name = if is_free {
            name
        } else {
            format!("file_{name}")
        };
        Self {
            name: vec![name],
            location: location.to_owned(),
        }
    }

    /// Whether `name` is the end of its name, or its file's whole name, in any letter case.
    pub(crate) fn is_called(&self, name: &[String]) -> bool {
        let is_tail = name.len() <= self.name.len()
            && name
                .iter()
                .rev()
                .zip(self.name.iter().rev())
                .all(|(written, known)| written.to_lowercase() == known.to_lowercase());
        is_tail
            || (self.name.len() == 1
                && name.join(".").to_lowercase() == file_name(&self.location).to_lowercase())
    }
}

/// Gives the table's name if the folder is named as Trino does it: `orders` is kept in a folder
/// such as `orders-7a210b39…`, with 32 hexadecimal digits.
pub(crate) fn without_trino_id(folder: &str) -> Option<&str> {
    let (name, id) = folder.rsplit_once('-')?;
    (id.len() == 32 && id.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(name)
}

/// Gives a table's name as a title, without the id that Trino adds to the name of its folder.
pub fn display_name(name: &str) -> &str {
    without_trino_id(name).unwrap_or(name)
}

/// Finds another folder that Trino made beside `folder` for a table of the same name.
pub fn folder_of_same_name<'a>(folder: &str, others: &'a [String]) -> Option<&'a str> {
    let folder = folder.trim_end_matches('/');
    let table = without_trino_id(folder)?;
    let mut others = others.iter().map(|other| other.trim_end_matches('/'));
    others.find(|other| *other != folder && without_trino_id(other) == Some(table))
}

/// Gives the title of each table of a list, by the levels of its name. Folders that would share a
/// title, as those of a table that was created again do, keep the start of their ids.
pub fn display_names<'a>(names: impl Iterator<Item = &'a [String]> + Clone) -> Vec<String> {
    let key = |name: &'a [String]| {
        let split = name.split_last();
        split.map_or((name, ""), |(own, namespace)| {
            (namespace, display_name(own))
        })
    };
    let mut uses = HashMap::<_, u32>::new();
    for name in names.clone() {
        *uses.entry(key(name)).or_default() += 1;
    }
    let title = |name: &'a [String]| {
        let (_, short) = key(name);
        match name.last() {
            Some(own) if uses[&key(name)] > 1 && short != own => {
                format!("{}…", &own[..short.len() + 9])
            }
            _ => short.to_owned(),
        }
    };
    names.map(title).collect()
}

/// One interpretation of a written name.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct NameReading<'a> {
    /// The name without the catalog's.
    pub name: &'a [String],
    /// Whether the catalog's name came before it.
    pub is_qualified: bool,
}

/// Lists a name's interpretations in the order to try. As in Spark, a first part that names the
/// catalog is the catalog, if a whole name follows.
pub(crate) fn readings<'a>(name: &'a [String], catalog: &str) -> Vec<NameReading<'a>> {
    let unqualified = NameReading {
        name,
        is_qualified: false,
    };
    let names_catalog = |first: &String| {
        [catalog, DEFAULT_CATALOG, ATHENA_CATALOG]
            .iter()
            .any(|known| known.eq_ignore_ascii_case(first))
    };
    let Some((_, rest @ [_, ..])) = name.split_first().filter(|(first, _)| names_catalog(first))
    else {
        return vec![unqualified];
    };

    let qualified = NameReading {
        name: rest,
        is_qualified: true,
    };
    match split_metadata_table(rest).table.len() {
        2.. => vec![qualified, unqualified],
        _ if rest.len() == 1 && MetadataTable::from_name(&rest[0]).is_some() => vec![unqualified],
        _ => vec![unqualified, qualified],
    }
}

/// Puts a name of one part in the open table's namespace, and leaves any other as it is.
pub(crate) fn with_namespace(name: &[String], open: &KnownSource) -> Vec<String> {
    match (name, open.name.split_last()) {
        ([_], Some((_, namespace))) => [namespace, name].concat(),
        _ => name.to_vec(),
    }
}

/// A name, taken apart into a table and one of its metadata tables.
pub(crate) struct SplitName {
    /// The name of the table itself.
    pub table: Vec<String>,
    /// The metadata table that the name ends with, if any.
    pub part: Option<MetadataTable>,
}

/// Takes a metadata table off the end of a name. Spark writes `orders.files`, and Trino
/// `"orders$files"`. A bare `files` is the open table's.
pub(crate) fn split_metadata_table(name: &[String]) -> SplitName {
    let unsplit = || SplitName {
        table: name.to_vec(),
        part: None,
    };
    let Some((last, before)) = name.split_last() else {
        return unsplit();
    };

    let mut table = before.to_vec();
    let suffix = match last.rsplit_once('$') {
        Some((prefix, suffix)) => {
            table.push(prefix.to_owned());
            suffix
        }
        None => last.as_str(),
    };
    let part = MetadataTable::from_name(suffix);
    if part.is_none() {
        return unsplit();
    }
    if table.is_empty() {
        table.push(OPEN_TABLE_ALIAS.to_owned());
    }
    SplitName { table, part }
}

/// Lists where a neighbour of this name would be. `open` is the folder of the open table, or the
/// open file.
pub(crate) fn neighbour_locations(name: &[String], open: &str) -> Vec<String> {
    let is_relative = |part: &String| part.split('/').any(|segment| matches!(segment, "." | ".."));
    if name.iter().any(is_relative) {
        return Vec::new();
    }

    let joined = name.join(".");
    let root = name.iter().fold(open, |folder, _| parent(folder));
    let mut candidates = vec![(root, name.join("/"))];
    if let [namespace, table] = name {
        candidates.push((root, format!("{namespace}.db/{table}")));
    }
    if name.len() > 1 && FileType::from_location(&joined).is_some() {
        candidates.push((parent(open), joined));
    }

    // Above a bucket there are only other buckets, or other hosts.
    candidates.retain(|(root, _)| root.contains("://") || open.starts_with("demo://"));
    candidates
        .into_iter()
        .map(|(root, path)| format!("{root}/{path}"))
        .filter(|location| location.contains("://"))
        .collect()
}

/// Joins a name's parts with dots, and quotes those that need it.
pub fn dotted(name: &[String]) -> String {
    Vec::from_iter(name.iter().map(|part| quoted_if_needed(part))).join(".")
}

/// A table or a file as a query can name it.
pub struct FromClauseName {
    /// What to write after FROM.
    pub name: String,
    /// Where the table or the file is.
    pub location: String,
}

/// Gives what to write in FROM for each of `others`. A file whose short name also means something
/// else is given by its whole name.
pub fn from_clause_names(open: &KnownSource, others: &[KnownSource]) -> Vec<FromClauseName> {
    let mut entries = Vec::<FromClauseName>::new();
    for source in others {
        let is_rival = |other: &KnownSource| {
            other.location != source.location && other.is_called(&source.name)
        };
        let is_taken = is_rival(open)
            || others.iter().any(is_rival)
            || split_metadata_table(&source.name).part.is_some();
        let file = file_name(&source.location);
        let name = match source.name.len() {
            1 if is_taken && FileType::from_location(file).is_some() => {
                Engine::Trino.string_literal(file)
            }
            1 if is_taken && source.location.contains("://") => {
                Engine::Trino.string_literal(&source.location)
            }
            _ => dotted(&source.name),
        };
        if entries
            .iter()
            .all(|entry| entry.location != source.location && entry.name != name)
        {
            entries.push(FromClauseName {
                name,
                location: source.location.clone(),
            });
        }
    }
    entries
}

/// Makes the error for a name that means nothing, with what to write instead.
pub(crate) fn unknown_table(name: &[String], catalog: &str, known: &[KnownSource]) -> Problem {
    let names: String = known
        .iter()
        .take(10)
        .map(|source| format!(", {}", source.name.join(".")))
        .collect();
    let remedy = match name {
        [.., schema, _] if schema.eq_ignore_ascii_case("information_schema") => {
            format!("Write SHOW SCHEMAS, SHOW TABLES or DESCRIBE {OPEN_TABLE_ALIAS}.")
        }
        [first, rest @ ..]
            if split_metadata_table(rest).table.len() > 1 && readings(name, catalog).len() == 1 =>
        {
            format!(
                "If {first} is the catalog's name, leave it out, and write {}.",
                dotted(rest)
            )
        }
        _ => format!(
            "Write {OPEN_TABLE_ALIAS}{names}, a metadata table such as {OPEN_TABLE_ALIAS}.files, \
             or a location in single quotes."
        ),
    };
    Problem::new(
        Cause::NotFound,
        format!("there is no table {}", name.join(".")),
    )
    .with_remedy(remedy)
}
