//! What a name in a query's FROM means.

use icesonde_protocol::scan::MetadataTable;
use icesonde_storage::{Cause, FileType, Problem, Result, file_name, parent};

/// The open table or file, whatever its own name.
pub const OPEN: &str = "t";

/// Something that has been opened or dropped in this tab.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Known {
    /// A table's namespace and name, or a file's one name.
    pub name: Vec<String>,
    pub location: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Meaning {
    Open,
    /// Its place among those known.
    Known(usize),
    /// A location as the user wrote it.
    Written(String),
    /// Where a neighbour of the open table would be, in the order to try.
    Beside(Vec<String>),
}

impl Known {
    /// `folders` lead to the table. Hive's `.db` and the id that Trino adds are no part of a name.
    pub fn table(folders: &[String], location: &str) -> Self {
        let without_id = |folder: &str| match folder.rsplit_once('-') {
            Some((name, id)) if id.len() == 32 && id.bytes().all(|byte| byte.is_ascii_hexdigit()) => name.to_owned(),
            _ => folder.trim_end_matches(".db").to_owned(),
        };
        Self {
            name: folders[folders.len().saturating_sub(2)..].iter().map(|folder| without_id(folder)).collect(),
            location: location.to_owned(),
        }
    }

    /// Named so that it needs no quotes: `Sales 2026.csv` is `sales_2026`.
    pub fn files(location: &str) -> Self {
        let own = file_name(location);
        let stem = own.split('.').next().filter(|_| FileType::of(own).is_some()).unwrap_or(own).to_lowercase();
        let name = stem
            .split(|one: char| !one.is_alphanumeric())
            .filter(|word| !word.is_empty())
            .collect::<Vec<_>>()
            .join("_");
        let is_free = name.starts_with(char::is_alphabetic) && name != OPEN;
        Self { name: vec![if is_free { name } else { format!("file_{name}") }], location: location.to_owned() }
    }

    fn is_called(&self, name: &[String]) -> bool {
        let is_tail = name.len() <= self.name.len()
            && name.iter().rev().zip(self.name.iter().rev()).all(|(a, b)| a.to_lowercase() == b.to_lowercase());
        is_tail || (self.name.len() == 1 && name.join(".").to_lowercase() == file_name(&self.location).to_lowercase())
    }
}

/// `open.location` is the folder of the open table, or the open file.
pub fn meaning(name: &[String], open: &Known, known: &[Known]) -> Result<(Meaning, Option<MetadataTable>)> {
    if let Some(found) = find(name, open, known)? {
        return Ok((found, None));
    }
    let (table, part) = without_part(name);
    let found = match find(&table, open, known)? {
        Some(found) => found,
        None if table.iter().any(|part| part.split('/').any(|segment| matches!(segment, "." | ".."))) => {
            return Err(unknown(name, known));
        }
        None => Meaning::Beside(beside(&table, &open.location)),
    };
    Ok((found, part))
}

/// The full names to ask the open table's catalog for, in order. None for the open table, a location or a file.
pub fn in_catalog(name: &[String], open: &Known, known: &[Known]) -> Vec<(Vec<String>, Option<MetadataTable>)> {
    let (table, part) = without_part(name);
    let full = |name: &[String]| match (name, open.name.split_last()) {
        ([_], Some((_, namespace))) => [namespace, name].concat(),
        _ => name.to_vec(),
    };
    let is_file = known.iter().any(|one| one.name.len() == 1 && one.is_called(&table));
    let is_open = full(&table).len() == open.name.len() && open.is_called(&full(&table));
    if is_file || is_open || matches!(&table[..], [only] if only.eq_ignore_ascii_case(OPEN) || only.contains("://")) {
        return Vec::new();
    }
    std::iter::once((full(name), None)).chain(part.map(|part| (full(&table), Some(part)))).collect()
}

fn find(name: &[String], open: &Known, known: &[Known]) -> Result<Option<Meaning>> {
    let called: Vec<_> = known.iter().enumerate().filter(|(_, one)| one.is_called(name)).collect();
    Ok(match (name, &called[..]) {
        ([location], _) if location.contains("://") && without_part(name).1.is_none() => {
            Some(Meaning::Written(location.clone()))
        }
        ([only], _) if only.eq_ignore_ascii_case(OPEN) => Some(Meaning::Open),
        _ if open.is_called(name) => Some(Meaning::Open),
        (_, []) => None,
        (_, [(place, _)]) => Some(Meaning::Known(*place)),
        (_, [(_, a), (_, b), ..]) => {
            let detail = format!("{} could mean {} or {}", name.join("."), a.location, b.location);
            return Err(Problem::new(Cause::BadInput, detail).remedy("Write its location instead, in single quotes."));
        }
    })
}

/// Spark writes `orders.files`, and Trino `"orders$files"`. A bare `files` is the open table's.
fn without_part(name: &[String]) -> (Vec<String>, Option<MetadataTable>) {
    let Some((last, before)) = name.split_last() else { return (Vec::new(), None) };
    let (own, part) = last.rsplit_once('$').map_or((None, &**last), |(own, part)| (Some(own), part));
    let table: Vec<_> = before.iter().cloned().chain(own.map(str::to_owned)).collect();
    match MetadataTable::named(part) {
        None => (name.to_vec(), None),
        part if table.is_empty() => (vec![OPEN.to_owned()], part),
        part => (table, part),
    }
}

fn beside(name: &[String], open: &str) -> Vec<String> {
    let joined = name.join(".");
    let name = if FileType::of(&joined).is_some() { std::slice::from_ref(&joined) } else { name };
    let root = name.iter().fold(open, |folder, _| parent(folder));
    let in_hive = match name {
        [namespace, table] => Some(format!("{root}/{namespace}.db/{table}")),
        _ => None,
    };
    // Above a bucket there are only other buckets, or other hosts.
    let is_within = root.contains("://") || open.starts_with("demo://");
    std::iter::once(format!("{root}/{}", name.join("/")))
        .chain(in_hive)
        .filter(|location| is_within && location.contains("://"))
        .collect()
}

pub fn unknown(name: &[String], known: &[Known]) -> Problem {
    let names: String = known.iter().take(10).map(|one| format!(", {}", one.name.join("."))).collect();
    Problem::new(Cause::NotFound, format!("there is no table {}", name.join(".")))
        .remedy(format!("Write {OPEN}{names}, a metadata table such as {OPEN}.files, or a location in single quotes."))
}
