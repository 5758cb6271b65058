//! Turns Hive-style `key=value` folders into columns.

use std::collections::HashMap;

use icesonde_core::{Problem, Result};
use icesonde_spec::schema::{NestedField, PrimitiveType, Schema};
use icesonde_spec::value::Value;
use percent_encoding::percent_decode_str;

use crate::folder::FolderFile;
use crate::target_types::{is_text, type_by_name};

const HIVE_NULL: &str = "__HIVE_DEFAULT_PARTITION__";

/// One level of the `key=value` folders that some files lie in.
#[derive(Clone)]
pub struct PartitionKey {
    /// The key, with its percent-encoding undone.
    pub name: String,
    /// The key's type. It is long or date if all the values are written as one, and else string.
    pub primitive: PrimitiveType,
    /// The key's value for each file, in the files' order.
    pub values: Vec<Value>,
    /// The same values as the folders spell them, less percent-encoding. `None` is Hive's null.
    pub texts: Vec<Option<String>>,
}

/// Returns the keys of the files' folders, outermost first. One that is a string in `wanted` keeps
/// its text. It is an error unless all the files have the same keys in the same order.
pub(crate) fn partition_keys(
    files: &[FolderFile],
    wanted: &[NestedField],
) -> Result<Vec<PartitionKey>> {
    let pairs_per_file: Vec<_> = files.iter().map(key_value_pairs).collect();
    let Some(first_pairs) = pairs_per_file.first() else {
        return Ok(Vec::new());
    };
    let names = || first_pairs.iter().map(|(key, _)| key);

    for (file, pairs) in files.iter().zip(&pairs_per_file) {
        if !pairs.iter().map(|(key, _)| key).eq(names()) {
            let detail = format!(
                "the file's key=value folders differ from those of {}",
                files[0].location
            );
            return Err(Problem::bad_input(detail)
                .in_file(&file.location)
                .with_remedy("Name a folder whose files all have the same keys."));
        }
    }

    let keys = names().enumerate().map(|(level, name)| {
        let texts = pairs_per_file.iter().map(|pairs| {
            let (_, text) = &pairs[level];
            (text != HIVE_NULL).then(|| text.clone())
        });
        infer_key(name, texts.collect(), wanted)
    });
    Ok(keys.collect())
}

fn key_value_pairs(file: &FolderFile) -> Vec<(String, String)> {
    let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    file.folders
        .split('/')
        .filter_map(|folder| folder.split_once('='))
        .map(|(key, value)| (decode(key), decode(value)))
        .collect()
}

fn infer_key(name: &str, texts: Vec<Option<String>>, wanted: &[NestedField]) -> PartitionKey {
    let name = name.to_owned();
    if !is_text(type_by_name(wanted, &name)) {
        for primitive in [PrimitiveType::Long, PrimitiveType::Date] {
            let values = texts
                .iter()
                .map(|text| parse_value(text.as_deref(), &primitive));
            if let Some(values) = values.collect() {
                return PartitionKey {
                    name,
                    primitive,
                    values,
                    texts,
                };
            }
        }
    }
    PartitionKey {
        name,
        primitive: PrimitiveType::String,
        values: texts
            .iter()
            .map(|text| Value::from(text.as_deref()))
            .collect(),
        texts,
    }
}

/// Returns `None` unless the text is null, or is spelled as a value of the type would be.
fn parse_value(text: Option<&str>, primitive: &PrimitiveType) -> Option<Value> {
    let Some(text) = text else {
        return Some(Value::Null);
    };
    if text.ends_with("infinity") {
        return None;
    }
    let kind = primitive.value_kind();
    let datum = kind.parse(text)?;
    // A month written as 03 is still a number, but an id written as 007 is not.
    let may_be_padded = *primitive == PrimitiveType::Long && text.len() == 2;
    (may_be_padded || kind.text(&datum) == text).then(|| Value::from(datum))
}

/// Appends a field for each key, and returns the keys' values for each file, by field id. A key
/// with the name of an existing field gets a note instead.
pub(crate) fn add_key_columns(
    keys: &[PartitionKey],
    file_count: usize,
    fields: &mut Vec<NestedField>,
    notes: &mut Vec<String>,
) -> Vec<HashMap<i32, Value>> {
    let schema = Schema::from_fields(fields.clone());
    let last_id = schema
        .flatten()
        .iter()
        .map(|placed| placed.field.id)
        .max()
        .unwrap_or(0);

    let mut values_per_file = vec![HashMap::new(); file_count];
    for (key, id) in keys.iter().zip(last_id + 1..) {
        let name = &key.name;
        if fields.iter().any(|field| field.name == *name) {
            notes.push(format!(
                "{name} is both a column and a folder key, and the column is read."
            ));
            continue;
        }
        fields.push(NestedField::optional(id, name, key.primitive.clone()));
        for (file_values, value) in values_per_file.iter_mut().zip(&key.values) {
            file_values.insert(id, value.clone());
        }
    }
    values_per_file
}
