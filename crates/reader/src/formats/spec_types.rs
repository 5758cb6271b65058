//! Whether a file that Iceberg did not write stores its columns as the spec asks. The page reads more forms than that,
//! but engines fail on the others, or read other values.

use std::sync::Arc;

use icesonde_core::{Cause, Problem, Result, Storage};
use icesonde_spec::schema::{NestedField, PrimitiveType, Type};
use parquet::basic::{ConvertedType, LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::schema::types::{ColumnDescriptor, Type as Node};

use super::file_metrics::described;
use super::parquet::rows::read_footer;
use super::parquet::schema::iceberg_fields;
use super::{DataFile, FileEncoding};

/// `table` has each of the file's columns, by name. The file is of Parquet or ORC.
pub async fn check_spec_types(
    storage: Arc<dyn Storage>,
    file: &DataFile,
    table: &[NestedField],
) -> Result<()> {
    let fault = if matches!(file.encoding, FileEncoding::Orc) {
        first_fault(
            &described(storage, file).await?.0,
            table,
            &mut std::iter::empty(),
        )
    } else {
        let footer = read_footer(storage, file)
            .await
            .map_err(|problem| problem.or_in_file(&file.location))?
            .1;
        let schema = footer.file_metadata().schema_descr_ptr();
        let mut leaves = schema.columns().iter().map(|leaf| &**leaf);
        let types = first_fault(&iceberg_fields(footer)?, table, &mut leaves);
        types.or_else(|| {
            schema
                .root_schema()
                .get_fields()
                .iter()
                .find_map(|node| first_old_list(node))
        })
    };
    match fault {
        Some(detail) => Err(Problem::new(
            Cause::Refused,
            format!("{detail}, so engines would fail on it or misread it"),
        )
        .in_file(&file.location)
        .remedy("Create a table from the rows instead, which writes them in Iceberg's types.")),
        None => Ok(()),
    }
}

/// `leaves` has one for each primitive of a Parquet file, and none for ORC.
fn first_fault(
    stored: &[NestedField],
    table: &[NestedField],
    leaves: &mut dyn Iterator<Item = &ColumnDescriptor>,
) -> Option<String> {
    stored.iter().enumerate().find_map(|(place, own)| {
        if stored[..place]
            .iter()
            .any(|earlier| earlier.name == own.name)
        {
            return Some(format!(
                "it has two columns named {}, which a name mapping cannot tell apart",
                own.name
            ));
        }
        let wanted = &table
            .iter()
            .find(|field| field.name == own.name)?
            .field_type;
        let stored_as = match (&own.field_type, wanted) {
            (Type::Primitive(PrimitiveType::Variant), Type::Primitive(PrimitiveType::Variant)) => {
                return Some(format!(
                    "its column {} is a variant, which a name mapping cannot describe",
                    own.name
                ));
            }
            (Type::Primitive(found), Type::Primitive(wanted)) => match leaves.next() {
                Some(leaf) => disallowed_storage(leaf, found, wanted)?,
                None if promotes(found, wanted) => return None,
                None => own.field_type.to_string(),
            },
            (found, wanted) if std::mem::discriminant(found) == std::mem::discriminant(wanted) => {
                return first_fault(found.children(), wanted.children(), leaves);
            }
            (found, _) => found.to_string(),
        };
        Some(format!(
            "it stores {} as {stored_as}, which Iceberg does not allow for the type {wanted}",
            own.name
        ))
    })
}

fn promotes(stored: &PrimitiveType, wanted: &PrimitiveType) -> bool {
    use PrimitiveType::{Decimal, Double, Float, Int, Long};
    match (stored, wanted) {
        (Int, Long) | (Float, Double) => true,
        (
            Decimal { precision, scale },
            Decimal {
                precision: wider,
                scale: same,
            },
        ) => wider >= precision && same == scale,
        _ => stored == wanted,
    }
}

/// What the column is stored as, unless the spec allows that for `wanted`. `found` is the type that it is read as.
fn disallowed_storage(
    leaf: &ColumnDescriptor,
    found: &PrimitiveType,
    wanted: &PrimitiveType,
) -> Option<String> {
    use ConvertedType as C;
    let is_in_millis = matches!(leaf.converted_type(), C::TIME_MILLIS | C::TIMESTAMP_MILLIS);
    let stored_as = match (
        leaf.physical_type(),
        leaf.converted_type(),
        leaf.logical_type_ref(),
    ) {
        // Hive's timestamps are not in the spec, but Java, Spark and Trino all read them.
        (Physical::INT96, ..)
            if matches!(
                wanted,
                PrimitiveType::Timestamp | PrimitiveType::Timestamptz
            ) =>
        {
            return None;
        }
        (_, C::UINT_8 | C::UINT_16 | C::UINT_32 | C::UINT_64, _) => "an unsigned integer",
        _ if is_in_millis => "milliseconds",
        (_, _, Some(LogicalType::Time(time))) if time.unit != TimeUnit::MICROS => {
            "a time that is not in microseconds"
        }
        (_, _, Some(LogicalType::Float16)) => "a half-precision float",
        (_, _, Some(LogicalType::Unknown)) => "nulls of no type",
        (_, C::ENUM | C::JSON | C::BSON | C::INTERVAL, _) => {
            return Some(leaf.converted_type().to_string());
        }
        // To engines, an Arrow duration is a long.
        (Physical::INT64, ..) if *found == PrimitiveType::Interval => {
            return (*wanted != PrimitiveType::Long).then(|| "a duration".to_owned());
        }
        (Physical::BYTE_ARRAY, C::DECIMAL, _) => "a decimal of varying length",
        (Physical::FIXED_LEN_BYTE_ARRAY, ..) if *found == PrimitiveType::Binary => {
            let own = PrimitiveType::Fixed(leaf.type_length().unsigned_abs());
            return (own != *wanted).then(|| Type::from(own).to_string());
        }
        _ => return (!promotes(found, wanted)).then(|| Type::from(found.clone()).to_string()),
    };
    Some(stored_as.to_owned())
}

/// The spec asks for lists of three levels.
fn first_old_list(node: &Node) -> Option<String> {
    let is_repeated = |node: &Node| node.get_basic_info().repetition() == Repetition::REPEATED;
    let old = || {
        Some(format!(
            "it stores the list {} in an old form, which Iceberg does not allow",
            node.name()
        ))
    };
    let children = if node.is_group() {
        node.get_fields()
    } else {
        &[]
    };
    let members = match (node.get_basic_info().converted_type(), children) {
        _ if is_repeated(node) => return old(),
        (ConvertedType::LIST, [items])
            if items.is_primitive() || items.get_fields().len() != 1 || items.name() == "array" =>
        {
            return old();
        }
        (ConvertedType::LIST | ConvertedType::MAP | ConvertedType::MAP_KEY_VALUE, [items])
            if items.is_group() =>
        {
            items.get_fields()
        }
        _ => children,
    };
    members.iter().find_map(|member| first_old_list(member))
}
