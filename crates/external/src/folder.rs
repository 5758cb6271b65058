//! Which files a location means, and what their `key=value` folders say.

use std::collections::HashMap;

use bytes::Bytes;
use icesonde_core::{Cause, FileType, Problem, Result, Storage};
use icesonde_spec::schema::{NestedField, PrimitiveType, Schema};
use icesonde_spec::value::Value;
use percent_encoding::percent_decode_str;

use crate::target_types;
use crate::target_types::is_text;

const HIVE_NULL: &str = "__HIVE_DEFAULT_PARTITION__";
/// In these tables' folders, not every file is live.
const OTHER_TABLES: [(&str, &str); 3] = [
    ("_delta_log/", "a Delta Lake"),
    (".hoodie/", "a Hudi"),
    (".metadata.json", "an Iceberg"),
];

#[derive(Clone)]
pub(crate) struct FolderFile {
    pub location: String,
    pub size: Option<u64>,
    /// Its folders below the one that was named.
    pub folders: String,
    /// Set once it has been fetched whole.
    pub content: Option<Bytes>,
}

#[derive(Clone)]
pub struct PartitionKey {
    pub name: String,
    pub primitive: PrimitiveType,
    /// One for each file.
    pub values: Vec<Value>,
    /// The same, as they are written.
    pub texts: Vec<Option<String>>,
}

/// At least one, sorted. A file with no extension is taken for Parquet, as Hive and Trino write those.
pub(crate) async fn members(
    storage: &dyn Storage,
    location: &str,
    takes_orc: bool,
) -> Result<(FileType, Vec<FolderFile>)> {
    let unnamed = |name: &str| {
        let is_bare = !icesonde_core::file_name(name).contains('.');
        (is_bare || takes_orc && is_orc(name)).then_some(FileType::Parquet)
    };
    typed_members(storage, location, FileType::Parquet, unnamed).await
}

/// As [`members`], for files that the user has said are CSV.
pub(crate) async fn csv_members(storage: &dyn Storage, location: &str) -> Result<Vec<FolderFile>> {
    let unnamed = |name: &str| (!is_orc(name)).then_some(FileType::Csv);
    match typed_members(storage, location, FileType::Csv, unnamed).await? {
        (FileType::Csv, members) => Ok(members),
        _ => Err(
            Problem::new(Cause::BadInput, "by its extension it is not CSV")
                .in_file(location)
                .remedy("Name it without read_csv and the CSV settings."),
        ),
    }
}

/// Where an extension tells nothing, one file is of the type `usual`, and `unnamed` decides for a folder's.
async fn typed_members(
    storage: &dyn Storage,
    location: &str,
    usual: FileType,
    unnamed: impl Fn(&str) -> Option<FileType>,
) -> Result<(FileType, Vec<FolderFile>)> {
    let alone = async |file_type| {
        let size = Some(storage.size(location).await?);
        Ok((
            file_type,
            vec![FolderFile {
                location: location.to_owned(),
                size,
                folders: String::new(),
                content: None,
            }],
        ))
    };
    let named = FileType::of(location);
    // Spark gives its output folders names such as out.parquet.
    let missing = match alone(named.unwrap_or(usual)).await {
        Err(
            missing @ Problem {
                cause: Cause::NotFound | Cause::Denied,
                ..
            },
        ) => missing,
        found => return found,
    };
    let mut listed = match storage.list_all(location).await {
        Ok(listed) if !listed.is_empty() => listed,
        Err(problem) if named.is_none() => {
            return Err(problem.remedy("Name one file, or open the folder as s3://."));
        }
        _ => return Err(missing),
    };
    let refuse = |detail: String, remedy: &str| {
        Err(Problem::new(Cause::BadInput, detail)
            .in_file(location)
            .remedy(remedy))
    };
    if let Some((_, kind)) = OTHER_TABLES
        .iter()
        .find(|(mark, _)| listed.iter().any(|one| one.name.contains(mark)))
    {
        return refuse(
            format!("it holds {kind} table, whose files are not all live"),
            "Name a table's own folder, or a folder of plain files.",
        );
    }
    let is_hidden = |segment: &str| segment.starts_with(['_', '.']) && !segment.contains('=');
    listed.retain(|one| one.size != Some(0) && !one.name.split('/').any(is_hidden));
    listed.sort_by(|a, b| a.name.cmp(&b.name));
    let type_of = |name: &str| FileType::of(name).or_else(|| unnamed(name));
    let Some(file_type) = listed.iter().find_map(|one| type_of(&one.name)) else {
        return refuse(
            "it holds no CSV, JSON Lines or Parquet file".into(),
            "Check the path.",
        );
    };
    // A README.txt beside CSV files holds none of their rows.
    let is_all_txt = listed.iter().all(|one| FileType::is_txt(&one.name));
    let is_odd =
        |name: &str| type_of(name) != Some(file_type) || FileType::is_txt(name) && !is_all_txt;
    if let Some(odd) = listed.iter().find(|one| is_odd(&one.name)) {
        return refuse(
            format!("{} is not of the same type as its other files", odd.name),
            "Name one file, or a folder of one type.",
        );
    }
    let member = |one: icesonde_core::ListedFile| FolderFile {
        location: format!("{location}/{}", one.name),
        size: one.size,
        folders: icesonde_core::parent(&one.name).to_owned(),
        content: None,
    };
    Ok((file_type, listed.into_iter().map(member).collect()))
}

pub(crate) fn is_orc(name: &str) -> bool {
    name.to_ascii_lowercase().ends_with(".orc")
}

/// A key is a long or a date if all its values are written as one, and else a string.
pub(crate) fn keys(members: &[FolderFile], wanted: &[NestedField]) -> Result<Vec<PartitionKey>> {
    let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let pairs = |one: &FolderFile| {
        one.folders
            .split('/')
            .filter_map(|folder| folder.split_once('='))
            .map(|(key, value)| (decode(key), decode(value)))
            .collect()
    };
    let all: Vec<Vec<(String, String)>> = members.iter().map(pairs).collect();
    let names =
        |pairs: &[(String, String)]| Vec::from_iter(pairs.iter().map(|(key, _)| key.clone()));
    let first = all.first().map(|pairs| names(pairs)).unwrap_or_default();
    if let Some((odd, _)) = members
        .iter()
        .zip(&all)
        .find(|(_, pairs)| names(pairs) != first)
    {
        return Err(Problem::new(
            Cause::BadInput,
            format!(
                "its key=value folders are not those of {}",
                members[0].location
            ),
        )
        .in_file(&odd.location)
        .remedy("Name a folder whose files all have the same keys."));
    }
    let key = |(place, name): (usize, String)| {
        let texts = || {
            all.iter()
                .map(|pairs| Some(&*pairs[place].1).filter(|text| *text != HIVE_NULL))
        };
        let typed = [PrimitiveType::Long, PrimitiveType::Date]
            .into_iter()
            .find_map(|primitive| {
                let kind = primitive.value_kind();
                // A month written as 03 is still a number, but an id written as 007 is not.
                let fits = |text: &str| {
                    kind.parse(text)
                        .filter(|_| !text.ends_with("infinity"))
                        .filter(|datum| {
                            kind.text(datum) == text
                                || (primitive == PrimitiveType::Long && text.len() == 2)
                        })
                };
                let values = texts()
                    .map(|text| text.map_or(Some(Value::Null), |text| fits(text).map(Value::from)))
                    .collect::<Option<_>>()?;
                Some((primitive, values))
            });
        let typed = typed.filter(|_| !is_text(target_types::type_of(wanted, &name)));
        let (primitive, values) =
            typed.unwrap_or_else(|| (PrimitiveType::String, texts().map(Value::from).collect()));
        PartitionKey {
            name,
            primitive,
            values,
            texts: texts().map(|text| text.map(str::to_owned)).collect(),
        }
    };
    Ok(first.into_iter().enumerate().map(key).collect())
}

/// Adds them to `fields`, and gives each of the files its values by field id.
pub(crate) fn add_keys(
    keys: &[PartitionKey],
    files: usize,
    fields: &mut Vec<NestedField>,
    notes: &mut Vec<String>,
) -> Vec<HashMap<i32, Value>> {
    let mut all = vec![HashMap::new(); files];
    let first_id = Schema::of(fields.clone())
        .flatten()
        .iter()
        .map(|one| one.field.id)
        .max()
        .unwrap_or(0)
        + 1;
    for (key, id) in keys.iter().cloned().zip(first_id..) {
        if fields.iter().any(|field| field.name == key.name) {
            notes.push(format!(
                "{} is both a column and a folder key, and the column is read.",
                key.name
            ));
            continue;
        }
        fields.push(NestedField::optional(id, &key.name, key.primitive));
        all.iter_mut()
            .zip(key.values)
            .for_each(|(own, value)| drop(own.insert(id, value)));
    }
    all
}
