//! Finds one schema for Parquet or ORC files. Every footer is read, so that no column is missed.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use icesonde_core::{FileType, Problem, Result, Storage};
use icesonde_reader::{DataFile, FileEncoding, read_stored_fields};
use icesonde_spec::schema::{NestedField, PrimitiveType, Type};

use crate::file_set::FileSet;
use crate::folder::{FolderFile, has_orc_extension};
use crate::limits::READS_IN_FLIGHT;
use crate::union::{assign_fresh_ids, unite};

/// Tells whether a file is Parquet or ORC. Hive gives neither an extension, so the first bytes are
/// read if the name does not say.
pub(crate) async fn detect_encoding(storage: &dyn Storage, location: &str) -> Result<FileEncoding> {
    let is_orc = FileType::from_location(location).is_none()
        && (has_orc_extension(location)
            || storage.read_range(location, 0..3).await?.bytes == "ORC");
    Ok(if is_orc {
        FileEncoding::Orc
    } else {
        FileEncoding::Parquet
    })
}

/// Reads the footer of each file, and unites their columns by name. It is an error if two files
/// give a column types of which neither holds the other.
pub(crate) async fn read_footers(
    storage: Arc<dyn Storage>,
    listed: &[FolderFile],
) -> Result<FileSet> {
    let read_footer = async |listed_file: &FolderFile| {
        let mut file = DataFile {
            location: listed_file.location.clone(),
            encoding: detect_encoding(&*storage, &listed_file.location).await?,
            size: listed_file.size,
            record_count: None,
        };
        let stored = read_stored_fields(storage.clone(), &file).await?;
        file.record_count = Some(stored.rows);
        Result::Ok((file, stored.fields))
    };
    let mut footers = stream::iter(listed)
        .map(read_footer)
        .buffered(READS_IN_FLIGHT);

    let mut fields = Vec::new();
    let mut files = Vec::new();
    while let Some((file, file_fields)) = footers.try_next().await? {
        unite(&mut fields, file_fields, widen_declared)
            .map_err(|problem| problem.in_file(&file.location))?;
        files.push(file);
    }
    assign_fresh_ids(&mut fields, &mut 0);
    Ok(FileSet {
        fields,
        files,
        notes: Vec::new(),
    })
}

/// Takes the wider of two types that files declare for a column. It is an error if neither holds
/// the other.
pub(crate) fn widen_declared(known: &mut NestedField, other: Type) -> Result<()> {
    if holds(&known.field_type, &other) {
        return Ok(());
    }
    if !holds(&other, &known.field_type) {
        let detail = format!(
            "the file's column {} is of type {other}, but of type {} in an earlier file",
            known.name, known.field_type
        );
        return Err(
            Problem::bad_input(detail).with_remedy("Read the files of each type separately.")
        );
    }
    known.field_type = other;
    Ok(())
}

/// Returns whether a column that is stored as `narrow` can be read as `wide`.
fn holds(wide: &Type, narrow: &Type) -> bool {
    use PrimitiveType as P;
    let (wide, narrow) = match (wide, narrow) {
        (_, Type::Primitive(P::Unknown)) => return true,
        (Type::Primitive(wide), Type::Primitive(narrow)) => (wide, narrow),
        _ => return false,
    };
    match (wide, narrow) {
        (
            P::Decimal { precision, scale } | P::WideDecimal { precision, scale },
            P::Decimal {
                precision: narrow_precision,
                scale: narrow_scale,
            }
            | P::WideDecimal {
                precision: narrow_precision,
                scale: narrow_scale,
            },
        ) => scale == narrow_scale && precision >= narrow_precision,
        (P::Long, P::Int)
        | (P::Double, P::Float)
        | (P::TimeNs, P::Time)
        | (P::TimestampNs, P::Timestamp)
        | (P::TimestamptzNs, P::Timestamptz) => true,
        _ => wide == narrow,
    }
}
