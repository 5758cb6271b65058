//! Checks that a file which Iceberg did not write stores its columns as the spec asks.
//!
//! The page reads more forms than that, but engines fail on the others, or read other values.

use std::mem::discriminant;
use std::sync::Arc;

use icesonde_core::{Cause, Problem, Result, Storage};
use icesonde_spec::schema::{NestedField, PrimitiveType, Type};
use parquet::basic::{ConvertedType, LogicalType, Repetition, TimeUnit, Type as PhysicalType};
use parquet::file::metadata::ParquetMetaData;
use parquet::schema::types::{ColumnDescriptor, Type as ParquetType};

use super::orc::file::OpenOrcFile;
use super::parquet::file::OpenParquetFile;
use super::parquet::iceberg_schema::iceberg_fields;
use crate::data_file::{DataFile, FileEncoding};

/// Refuses a Parquet or ORC file that engines could not read as a data file of a table with these
/// fields. `table_fields` must have each of the file's columns, by name.
pub async fn check_spec_types(
    storage: Arc<dyn Storage>,
    file: &DataFile,
    table_fields: &[NestedField],
) -> Result<()> {
    let name_file = |problem: Problem| problem.or_in_file(&file.location);
    let fault = if matches!(file.encoding, FileEncoding::Orc) {
        let orc = OpenOrcFile::open(storage, file).await.map_err(name_file)?;
        let stored = orc.schema.iceberg_fields(&orc.footer.types);
        first_type_fault(&stored, table_fields, &mut std::iter::empty())
    } else {
        let parquet = OpenParquetFile::open(storage, file)
            .await
            .map_err(name_file)?;
        first_parquet_fault(parquet.metadata, table_fields)?
    };

    let Some(fault) = fault else {
        return Ok(());
    };
    let detail = format!("{fault}, so engines would fail on it or misread it");
    Err(Problem::new(Cause::Refused, detail)
        .in_file(&file.location)
        .with_remedy("Create a table from the rows instead, which writes them in Iceberg's types."))
}

fn first_parquet_fault(
    metadata: ParquetMetaData,
    table_fields: &[NestedField],
) -> Result<Option<String>> {
    let schema = metadata.file_metadata().schema_descr_ptr();
    let stored = iceberg_fields(metadata)?;
    let mut leaves = schema.columns().iter().map(|leaf| &**leaf);
    if let Some(fault) = first_type_fault(&stored, table_fields, &mut leaves) {
        return Ok(Some(fault));
    }
    let columns = schema.root_schema().get_fields();
    Ok(columns.iter().find_map(|column| first_legacy_list(column)))
}

/// Describes the first of the sibling fields `stored` that the spec does not allow. `leaves` has an
/// item for each primitive of a Parquet file, and none for ORC.
fn first_type_fault(
    stored: &[NestedField],
    table_fields: &[NestedField],
    leaves: &mut dyn Iterator<Item = &ColumnDescriptor>,
) -> Option<String> {
    stored.iter().enumerate().find_map(|(index, field)| {
        let name = &field.name;
        if stored[..index].iter().any(|earlier| earlier.name == *name) {
            return Some(format!(
                "the file has two columns named {name}, which a name mapping cannot tell apart"
            ));
        }
        let table_field = table_fields
            .iter()
            .find(|candidate| candidate.name == *name)?;
        type_fault(field, &table_field.field_type, leaves)
    })
}

fn type_fault(
    stored: &NestedField,
    wanted: &Type,
    leaves: &mut dyn Iterator<Item = &ColumnDescriptor>,
) -> Option<String> {
    let name = &stored.name;
    let stored_as = match (&stored.field_type, wanted) {
        (Type::Primitive(PrimitiveType::Variant), Type::Primitive(PrimitiveType::Variant)) => {
            return Some(format!(
                "the file's column {name} is a variant, which a name mapping cannot describe"
            ));
        }
        (Type::Primitive(found), Type::Primitive(wanted)) => match leaves.next() {
            Some(leaf) => disallowed_storage(leaf, found, wanted)?,
            None if is_same_or_promotable(found, wanted) => return None,
            None => stored.field_type.to_string(),
        },
        (found, _) if discriminant(found) == discriminant(wanted) => {
            return first_type_fault(found.children(), wanted.children(), leaves);
        }
        (found, _) => found.to_string(),
    };
    Some(format!(
        "the file stores {name} as {stored_as}, which Iceberg does not allow for the type {wanted}"
    ))
}

fn is_same_or_promotable(stored: &PrimitiveType, wanted: &PrimitiveType) -> bool {
    use PrimitiveType::{Decimal, Double, Float, Int, Long};
    match (stored, wanted) {
        (Int, Long) | (Float, Double) => true,
        (
            Decimal { precision, scale },
            Decimal {
                precision: wanted_precision,
                scale: wanted_scale,
            },
        ) => wanted_precision >= precision && wanted_scale == scale,
        _ => stored == wanted,
    }
}

/// Says what a Parquet column is stored as, unless the spec allows that for `wanted`. `found` is
/// the type that the column is read as.
fn disallowed_storage(
    leaf: &ColumnDescriptor,
    found: &PrimitiveType,
    wanted: &PrimitiveType,
) -> Option<String> {
    use ConvertedType as C;
    let wants_timestamp = matches!(
        wanted,
        PrimitiveType::Timestamp | PrimitiveType::Timestamptz
    );
    let stored_as = match (
        leaf.physical_type(),
        leaf.converted_type(),
        leaf.logical_type_ref(),
    ) {
        // Hive's timestamps are not in the spec, but Java, Spark and Trino all read them.
        (PhysicalType::INT96, ..) if wants_timestamp => return None,
        (_, C::UINT_8 | C::UINT_16 | C::UINT_32 | C::UINT_64, _) => "an unsigned integer",
        (_, C::TIME_MILLIS | C::TIMESTAMP_MILLIS, _) => "milliseconds",
        (_, _, Some(LogicalType::Time(time))) if time.unit != TimeUnit::MICROS => {
            "a time that is not in microseconds"
        }
        (_, _, Some(LogicalType::Float16)) => "a half-precision float",
        (_, _, Some(LogicalType::Unknown)) => "nulls of no type",
        (_, C::ENUM | C::JSON | C::BSON | C::INTERVAL, _) => {
            return Some(leaf.converted_type().to_string());
        }
        // To engines, an Arrow duration is a long.
        (PhysicalType::INT64, ..) if *found == PrimitiveType::Interval => {
            return (*wanted != PrimitiveType::Long).then(|| "a duration".to_owned());
        }
        (PhysicalType::BYTE_ARRAY, C::DECIMAL, _) => "a decimal of varying length",
        (PhysicalType::FIXED_LEN_BYTE_ARRAY, ..) if *found == PrimitiveType::Binary => {
            let fixed = PrimitiveType::Fixed(leaf.type_length().unsigned_abs());
            return (fixed != *wanted).then(|| Type::from(fixed).to_string());
        }
        _ if is_same_or_promotable(found, wanted) => return None,
        _ => return Some(Type::from(found.clone()).to_string()),
    };
    Some(stored_as.to_owned())
}

/// Describes the first list at or under `node` that lacks the three levels which the spec asks for.
fn first_legacy_list(node: &ParquetType) -> Option<String> {
    let info = node.get_basic_info();
    let children = if node.is_group() {
        node.get_fields()
    } else {
        &[]
    };

    let is_legacy = match (info.converted_type(), children) {
        _ if info.repetition() == Repetition::REPEATED => true,
        (ConvertedType::LIST, [repeated]) => {
            repeated.is_primitive()
                || repeated.get_fields().len() != 1
                || repeated.name() == "array"
        }
        _ => false,
    };
    if is_legacy {
        return Some(format!(
            "the file stores the list {} in an old form, which Iceberg does not allow",
            node.name()
        ));
    }

    let members = match (info.converted_type(), children) {
        (ConvertedType::LIST | ConvertedType::MAP | ConvertedType::MAP_KEY_VALUE, [repeated])
            if repeated.is_group() =>
        {
            repeated.get_fields()
        }
        _ => children,
    };
    members.iter().find_map(|member| first_legacy_list(member))
}
