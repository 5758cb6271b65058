//! Iceberg's types, as engines name them, and which of them can stand for which.

use icesonde_core::quoting::Engine;
use icesonde_spec::schema::{PrimitiveType, Type};

use crate::engine_dialect::EngineDialect;

/// The greatest precision of a decimal, in Iceberg and in the engines.
pub(super) const MAX_DIGITS: u8 = 38;

/// Gives a type's name in Spark or Trino, if the engine can make a column of exactly this type. It
/// is `None` for Athena.
pub fn type_name(dialect: EngineDialect, iceberg_type: &Type) -> Option<String> {
    use PrimitiveType::*;
    if dialect.engine == Engine::Athena {
        return None;
    }
    let is_spark = dialect.engine == Engine::Spark;
    // An empty name means that the engine has no such type.
    let spark_or_trino = |spark: &str, trino: &str| {
        Some(if is_spark { spark } else { trino }.to_owned()).filter(|name| !name.is_empty())
    };
    let (name, separator) = match iceberg_type {
        Type::Primitive(Boolean | Int | Double | Date | Decimal { .. }) => {
            return Some(iceberg_type.to_string());
        }
        Type::Primitive(Long) => return spark_or_trino("bigint", "bigint"),
        Type::Primitive(Float) => return spark_or_trino("float", "real"),
        Type::Primitive(String) => return spark_or_trino("string", "varchar"),
        Type::Primitive(Binary) => return spark_or_trino("binary", "varbinary"),
        Type::Primitive(Timestamp) => return spark_or_trino("timestamp_ntz", "timestamp(6)"),
        Type::Primitive(Timestamptz) => {
            return spark_or_trino("timestamp", "timestamp(6) with time zone");
        }
        Type::Primitive(Time) => return spark_or_trino("", "time(6)"),
        Type::Primitive(Uuid) => return spark_or_trino("", "uuid"),
        Type::Primitive(_) => return None,
        Type::Struct(_) => (
            spark_or_trino("struct", "row")?,
            Some(if is_spark { ": " } else { " " }),
        ),
        Type::List(_) => ("array".to_owned(), None),
        Type::Map(_) => ("map".to_owned(), None),
    };
    let children = iceberg_type.children().iter().map(|child| {
        let label = separator
            .map(|separator| dialect.identifier(&child.name) + separator)
            .unwrap_or_default();
        Some(label + &type_name(dialect, &child.field_type)?)
    });
    let children = children.collect::<Option<Vec<_>>>()?.join(", ");
    Some(if is_spark {
        format!("{name}<{children}>")
    } else {
        format!("{name}({children})")
    })
}

/// How many digits a type that holds numbers exactly has on each side of the point.
#[derive(Clone, Copy)]
pub(super) struct ExactDigits {
    /// The digits before the point.
    pub whole: u8,
    /// The digits after the point.
    pub scale: u8,
}

/// Gives the digits of an integer or a decimal type, and `None` for other types.
pub(super) fn digits(iceberg_type: &Type) -> Option<ExactDigits> {
    let (whole, scale) = match iceberg_type {
        Type::Primitive(PrimitiveType::Int) => (10, 0),
        Type::Primitive(PrimitiveType::Long) => (19, 0),
        Type::Primitive(PrimitiveType::Decimal { precision, scale }) => {
            (precision.checked_sub(*scale)?, *scale)
        }
        _ => return None,
    };
    Some(ExactDigits { whole, scale })
}

/// Makes the decimal type with these digits. It is `None` past 38 digits, where engines round.
pub(super) fn decimal(whole: u8, scale: u8) -> Option<Type> {
    let precision = whole
        .checked_add(scale)
        .filter(|precision| *precision <= MAX_DIGITS)?;
    Some(
        PrimitiveType::Decimal {
            precision: precision.max(1),
            scale,
        }
        .into(),
    )
}

/// Whether the type is int or long.
pub(super) fn is_integer(iceberg_type: &Type) -> bool {
    matches!(
        iceberg_type,
        Type::Primitive(PrimitiveType::Int | PrimitiveType::Long)
    )
}

/// Whether the type is float or double.
pub(super) fn is_floating(iceberg_type: &Type) -> bool {
    iceberg_type.value_kind().is_floating()
}

/// Whether the type is exactly this primitive type.
pub(super) fn is_primitive(iceberg_type: &Type, primitive: PrimitiveType) -> bool {
    *iceberg_type == Type::Primitive(primitive)
}

/// Whether two types are the same, but for field ids and whether members are required.
pub(super) fn is_same(left: &Type, right: &Type) -> bool {
    if let Type::Primitive(left) = left
        && let Type::Primitive(right) = right
    {
        return left == right;
    }
    let mut pairs = left.children().iter().zip(right.children());
    std::mem::discriminant(left) == std::mem::discriminant(right)
        && left.children().len() == right.children().len()
        && pairs.all(|(left_child, right_child)| {
            (left_child.name == right_child.name || !matches!(left, Type::Struct(_)))
                && is_same(&left_child.field_type, &right_child.field_type)
        })
}

/// Gives the type that holds the values of both exactly, if there is one.
pub(super) fn common_type(left: &Type, right: &Type) -> Option<Type> {
    match (digits(left), digits(right)) {
        _ if is_same(left, right) => Some(left.clone()),
        _ if is_integer(left) && is_integer(right) => Some(PrimitiveType::Long.into()),
        (Some(left), Some(right)) => {
            decimal(left.whole.max(right.whole), left.scale.max(right.scale))
        }
        _ => None,
    }
}
